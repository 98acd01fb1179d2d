#include "core/runtime/runtime.hpp"

#include <algorithm>
#include <mutex>

#include "core/graph/operator.hpp"
#include "core/runtime/backend_start.hpp"
#include "core/runtime/config_sources.hpp"
#include "core/runtime/configured_limits.hpp"
#include "core/runtime/context.hpp"
#include "core/runtime/registry.hpp"
#include "sdk/support/memory.hpp"
#include "sdk/support/suggestion.hpp"
#include "sdk/support/text.hpp"

namespace tenon {

struct Runtime::BackendSlot {
  explicit BackendSlot(Offer declared) : offer(std::move(declared)) {}

  Offer offer;
  std::mutex starting;
  bool tried = false;
  std::shared_ptr<Backend> backend;
  std::optional<Error> failure;
  /// A machine without some device is normal; a library that fails to load is not.
  bool failure_is_normal = false;
};

namespace {

bool runs_on(const BackendChoice& choice, tenon_device_kind kind) {
  const auto is_of_kind = [kind](const tenon_device& device) {
    return device.selected != 0 && device.kind == kind;
  };
  if (choice.backend == nullptr) {
    return false;
  }
  const std::vector<tenon_device> devices = devices_of(*choice.backend);
  return std::any_of(devices.begin(), devices.end(), is_of_kind);
}

bool is_chosen(const std::vector<BackendChoice>& choices, const std::string& name) {
  return std::any_of(choices.begin(), choices.end(),
                     [&](const BackendChoice& choice) { return choice.name == name; });
}

}  // namespace

Runtime::Runtime(const Options& options)
    : options_(options), plugin_operators_(std::make_unique<OperatorSet>()) {
  // The core's own keys come first, since they say where the backends that declare the rest are.
  // A key that the core lacks waits too, as it may be a backend's, put in the wrong section.
  std::vector<Setting> remaining;
  for (const Setting& setting : gather_settings(options)) {
    if (config_.has_key(setting.section + "." + lowercase(setting.key))) {
      config_.set(setting);
    } else {
      remaining.push_back(setting);
    }
  }
  context_ = std::make_shared<tenon_context>(options.log, options.log_user,
                                             config_.text("runtime.cache_dir"),
                                             configured_limit(config_, "limits.memory_bytes"));
  registry_ = std::make_unique<Registry>(config_, options, *context_);
  add_backends();
  for (const OfferKind kind : {OfferKind::kFormat, OfferKind::kSource}) {
    for (const Offer* offer : registry_->offers(kind)) {
      config_.declare_per_model(offer->options);
    }
  }
  config_.add_callbacks(options.callbacks);

  for (const Setting& setting : remaining) {
    if (config_.has_section(setting.section)) {
      config_.set(setting);
      continue;
    }
    const std::string warning = config_.explain_unknown_section(setting);
    if (ignored_sections_.insert(setting.section).second) {
      log(TENON_LOG_WARNING, warning);
    }
  }
  adopt_devices();
}

Runtime::~Runtime() {
  backends_.clear();
  context_->stop_logging();
}

const OperatorSet& Runtime::operators() const {
  // Never freed: models may still be alive while static objects are destroyed.
  static const OperatorSet* const standard = [] {
    auto set = std::make_unique<OperatorSet>();
    add_standard_operators(*set);
    return set.release();
  }();
  return *standard;
}

const Operator* Runtime::find_operator(const std::string& name) {
  if (const Operator* standard = operators().find(name)) {
    return standard;
  }
  const std::shared_ptr<const Operator> offered = registry_->find_operator(name);
  const std::scoped_lock lock(plugin_operators_mutex_);
  if (offered && plugin_operators_->find(name) == nullptr) {
    plugin_operators_->add(*offered);
  }
  return plugin_operators_->find(name);
}

void Runtime::add_operator(Operator op) {
  if (find_operator(op.name) != nullptr) {
    fail(TENON_ERROR_INVALID_ARGUMENT, "there is an operator {} already", op.name);
  }
  const std::scoped_lock lock(plugin_operators_mutex_);
  plugin_operators_->add(std::move(op));
}

void Runtime::log(tenon_log_level level, const std::string& message) const {
  context_->log(level, message);
}

Config Runtime::model_config(const Options* options) const {
  Config config = config_;
  if (options == nullptr) {
    return config;
  }
  const auto changes = [&](auto Options::*member) {
    return !(options->*member).empty() && options->*member != options_.*member;
  };
  if (changes(&Options::config_file) || changes(&Options::plugin_folders) ||
      changes(&Options::linked_plugins) || changes(&Options::devices)) {
    fail(
        TENON_ERROR_INVALID_ARGUMENT,
        "the devices, the configuration file and the plugins cannot change for one model: set them "
        "when the runtime is created");
  }
  for (const Setting& setting : options->settings) {
    if (config.has_section(setting.section)) {
      config.set(setting);
    } else if (!ignored_sections_.contains(setting.section)) {
      log(TENON_LOG_WARNING, config.explain_unknown_section(setting));
    }
  }
  config.check_against_runtime(config_);
  config.add_callbacks(options->callbacks);
  return config;
}

std::vector<BackendChoice> Runtime::select_backends(const Config& config) {
  const bool listed = !config.list("runtime.backends").empty();
  const bool fallback = config.flag("runtime.fallback");
  std::vector<BackendChoice> choices = listed ? start_listed(config) : std::vector<BackendChoice>();
  if (listed && !fallback) {
    return choices;
  }
  // Behind a list, no device is woken only to take what the host could.
  for (BackendChoice& choice : start_defaults(listed)) {
    choice.fallback = listed || choice.fallback;
    if ((fallback || !choice.fallback) && !is_chosen(choices, choice.name)) {
      choices.push_back(std::move(choice));
    }
  }
  if (choices.empty()) {
    fail(TENON_ERROR_UNAVAILABLE, "no backend is available: each is disabled or cannot start");
  }
  return choices;
}

std::shared_ptr<Backend> Runtime::start_backend(const std::string& name) {
  BackendSlot* slot = find_backend(name);
  if (slot == nullptr) {
    fail(TENON_ERROR_INVALID_ARGUMENT, "no backend of the name '{}' is installed; {}", name,
         suggestion(name, backend_names_));
  }
  if (const std::optional<Error> failure = start(*slot)) {
    throw Error(*failure);
  }
  return slot->backend;
}

std::vector<std::string> Runtime::default_order() {
  std::vector<std::string> names;
  for (const BackendChoice& choice : start_defaults(false)) {
    if (!choice.fallback) {
      names.push_back(choice.name);
    }
  }
  return names;
}

void Runtime::add_backends() {
  std::vector<const Offer*> offers = registry_->offers(OfferKind::kBackend);
  std::stable_sort(offers.begin(), offers.end(),
                   [](const Offer* a, const Offer* b) { return a->priority > b->priority; });
  const Offer reference{OfferKind::kBackend, kReferenceBackend, /*priority=*/1};
  offers.push_back(&reference);
  for (const Offer* offer : offers) {
    config_.declare_backend(offer->name, offer->options);
    backends_.push_back(std::make_unique<BackendSlot>(*offer));
    backend_names_.push_back(offer->name);
  }
}

void Runtime::adopt_devices() {
  for (const auto& [name, native] : options_.devices) {
    try {
      if (start_backend(name) == nullptr) {
        fail(TENON_ERROR_UNSUPPORTED, "it has no device");
      }
    } catch (const Error& error) {
      fail(error.code(), "the device for the backend '{}': {}", name, error.what());
    }
  }
  std::stable_partition(backends_.begin(), backends_.end(), [this](const auto& slot) {
    return options_.devices.contains(slot->offer.name);
  });
}

Runtime::BackendSlot* Runtime::find_backend(const std::string& name) const {
  for (const std::unique_ptr<BackendSlot>& slot : backends_) {
    if (slot->offer.name == lowercase(name)) {
      return slot.get();
    }
  }
  return nullptr;
}

std::optional<Error> Runtime::start(BackendSlot& slot) {
  const std::scoped_lock lock(slot.starting);
  if (!slot.tried) {
    try {
      slot.backend = create_backend(slot);
    } catch (const Error& error) {
      if (error.code() == TENON_ERROR_OUT_OF_MEMORY) {
        return error;
      }
      slot.failure = error;
    }
    slot.tried = true;
  }
  return slot.failure;
}

void Runtime::trim() {
  for (const std::unique_ptr<BackendSlot>& slot : backends_) {
    std::unique_lock lock(slot->starting);
    const std::shared_ptr<Backend> backend = slot->backend;
    lock.unlock();
    if (backend && backend->table().trim != nullptr) {
      check(backend->table().trim(backend->instance()));
    }
  }
  return_free_memory();
}

std::shared_ptr<Backend> Runtime::create_backend(BackendSlot& slot) {
  const Offer& declared = slot.offer;
  const std::string section = declared.name + ".";
  if (config_.flag(section + "disabled")) {
    slot.failure_is_normal = true;
    fail(TENON_ERROR_UNAVAILABLE, "it is disabled ({}{}disabled = true)",
         config_.origin(section + "disabled"), section);
  }
  if (declared.name == kReferenceBackend) {
    return nullptr;
  }
  const auto [table, loaded] = registry_->backend(declared.name);
  std::vector<std::string> values;
  for (const KeySpec& option : loaded.options) {
    // The loaded library has the last word: it may differ from the one that declared the keys.
    const bool names_section = option.key.find('.') != std::string::npos;
    const std::string value = config_.given(names_section ? option.key : section + option.key)
                                  .value_or(option.default_value);
    values.push_back(checked_values(option, {declared.name, option.key, {value}}).front());
  }
  if (const auto given = options_.devices.find(declared.name); given != options_.devices.end()) {
    return adopt_device(table, values, context_, given->second.data());
  }
  try {
    const int64_t timeout_ms = config_.count(section + "init_timeout_ms");
    if (table.self_test == nullptr) {
      return create_instance(table, values, context_, timeout_ms);
    }
    registry_->examine_device(declared.name, values, timeout_ms, "");
    std::shared_ptr<Backend> backend = create_instance(table, values, context_, timeout_ms);
    registry_->examine_device(declared.name, values, timeout_ms, identity_of(*backend));
    return backend;
  } catch (const Error& error) {
    slot.failure_is_normal = error.code() == TENON_ERROR_UNAVAILABLE;
    throw;
  }
}

std::vector<BackendChoice> Runtime::start_listed(const Config& config) {
  std::vector<BackendChoice> choices;
  std::vector<std::string> problems;
  tenon_code code = TENON_ERROR_INVALID_ARGUMENT;
  for (const std::string& name : config.list("runtime.backends")) {
    try {
      if (!is_chosen(choices, lowercase(name))) {
        choices.push_back({lowercase(name), start_backend(name)});
      }
    } catch (const Error& error) {
      const bool installed = find_backend(name) != nullptr;
      problems.push_back(
          installed ? fmt::format("the backend '{}' is unavailable: {}", name, error.what())
                    : error.what());
      if (error.code() != TENON_ERROR_INVALID_ARGUMENT) {
        code = error.code() == TENON_ERROR_OUT_OF_MEMORY ? error.code() : TENON_ERROR_UNAVAILABLE;
      }
    }
  }
  const std::string origin = config.origin("runtime.backends");
  if (choices.empty()) {
    throw Error(code, origin + join(problems, "; "));
  }
  for (const std::string& problem : problems) {
    log(TENON_LOG_WARNING,
        fmt::format("{}{} (going on with '{}')", origin, problem, choices.front().name));
  }
  return choices;
}

/// Software devices, unless they are the application's own, come last, marked as fallbacks.
std::vector<BackendChoice> Runtime::start_defaults(bool host_memory_only) {
  std::vector<BackendChoice> choices;
  bool has_gpu = false;
  for (const std::unique_ptr<BackendSlot>& slot : backends_) {
    const Offer& offer = slot->offer;
    const bool adopted = options_.devices.contains(offer.name);
    const bool is_wanted = adopted || (offer.priority > 0 && !(offer.second_choice && has_gpu));
    if (!is_wanted || (host_memory_only && !offer.host_memory)) {
      continue;
    }
    const std::optional<Error> failure = start(*slot);
    if (!failure) {
      BackendChoice choice{offer.name, slot->backend};
      choice.fallback = !adopted && runs_on(choice, TENON_DEVICE_SOFTWARE);
      has_gpu = has_gpu || runs_on(choice, TENON_DEVICE_GPU);
      if (!choice.fallback || !offer.second_choice) {
        choices.push_back(std::move(choice));
      }
    } else {
      const bool is_normal = failure->code() == TENON_ERROR_UNAVAILABLE && slot->failure_is_normal;
      log(is_normal ? TENON_LOG_INFO : TENON_LOG_WARNING,
          fmt::format("the backend '{}' is unavailable: {}", offer.name, failure->what()));
    }
  }
  std::stable_partition(choices.begin(), choices.end(),
                        [](const BackendChoice& choice) { return !choice.fallback; });
  return choices;
}

}  // namespace tenon

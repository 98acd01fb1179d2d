#include "core/runtime/backend_set.hpp"

#include <algorithm>
#include <mutex>

#include "core/runtime/backend_start.hpp"
#include "core/runtime/context.hpp"
#include "core/runtime/registry.hpp"
#include "sdk/support/suggestion.hpp"
#include "sdk/support/text.hpp"

namespace tenon {

struct BackendSet::Slot {
  explicit Slot(Offer declared) : offer(std::move(declared)) {}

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

BackendSet::BackendSet(Registry& registry, Config& config, const Options::Devices& devices,
                       std::shared_ptr<tenon_context> context)
    : registry_(registry), config_(config), devices_(devices), context_(std::move(context)) {
  std::vector<const Offer*> offers = registry_.offers(OfferKind::kBackend);
  std::stable_sort(offers.begin(), offers.end(),
                   [](const Offer* a, const Offer* b) { return a->priority > b->priority; });
  const Offer reference{OfferKind::kBackend, kReferenceBackend, /*priority=*/1};
  offers.push_back(&reference);
  for (const Offer* offer : offers) {
    config.declare_backend(offer->name, offer->options);
    slots_.push_back(std::make_unique<Slot>(*offer));
    names_.push_back(offer->name);
  }
}

BackendSet::~BackendSet() = default;

void BackendSet::adopt_devices() {
  for (const auto& [name, native] : devices_) {
    try {
      if (start(name) == nullptr) {
        fail(TENON_ERROR_UNSUPPORTED, "it has no device");
      }
    } catch (const Error& error) {
      fail(error.code(), "the device for the backend '{}': {}", name, error.what());
    }
  }
  std::stable_partition(slots_.begin(), slots_.end(),
                        [this](const auto& slot) { return devices_.contains(slot->offer.name); });
}

std::vector<BackendChoice> BackendSet::select(const Config& config) {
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

std::shared_ptr<Backend> BackendSet::start(const std::string& name) {
  Slot* slot = find(name);
  if (slot == nullptr) {
    fail(TENON_ERROR_INVALID_ARGUMENT, "no backend of the name '{}' is installed; {}", name,
         suggestion(name, names_));
  }
  if (const std::optional<Error> failure = try_start(*slot)) {
    throw Error(*failure);
  }
  return slot->backend;
}

std::vector<std::string> BackendSet::default_order() {
  std::vector<std::string> names;
  for (const BackendChoice& choice : start_defaults(false)) {
    if (!choice.fallback) {
      names.push_back(choice.name);
    }
  }
  return names;
}

void BackendSet::trim() {
  for (const std::unique_ptr<Slot>& slot : slots_) {
    std::unique_lock lock(slot->starting);
    const std::shared_ptr<Backend> backend = slot->backend;
    lock.unlock();
    if (backend && backend->table().trim != nullptr) {
      check(backend->table().trim(backend->instance()));
    }
  }
}

BackendSet::Slot* BackendSet::find(const std::string& name) const {
  for (const std::unique_ptr<Slot>& slot : slots_) {
    if (slot->offer.name == lowercase(name)) {
      return slot.get();
    }
  }
  return nullptr;
}

std::optional<Error> BackendSet::try_start(Slot& slot) {
  const std::scoped_lock lock(slot.starting);
  if (!slot.tried) {
    try {
      slot.backend = create(slot);
    } catch (const Error& error) {
      if (is_shortage(error)) {
        return error;
      }
      slot.failure = error;
    }
    slot.tried = true;
  }
  return slot.failure;
}

std::shared_ptr<Backend> BackendSet::create(Slot& slot) {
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
  const auto [table, loaded] = registry_.backend(declared.name);
  // The loaded library has the last word: it may differ from the one that declared the keys.
  const std::vector<std::string> values = option_values(loaded, config_);
  if (const auto given = devices_.find(declared.name); given != devices_.end()) {
    return adopt_device(table, values, context_, given->second.data());
  }
  try {
    const int64_t timeout_ms = config_.count(section + "init_timeout_ms");
    if (table.self_test == nullptr) {
      return create_instance(table, values, context_, timeout_ms);
    }
    registry_.examine_device(declared.name, values, timeout_ms, "");
    std::shared_ptr<Backend> backend = create_instance(table, values, context_, timeout_ms);
    registry_.examine_device(declared.name, values, timeout_ms, identity_of(*backend));
    return backend;
  } catch (const Error& error) {
    slot.failure_is_normal = error.code() == TENON_ERROR_UNAVAILABLE;
    throw;
  }
}

std::vector<BackendChoice> BackendSet::start_listed(const Config& config) {
  std::vector<BackendChoice> choices;
  std::vector<std::string> problems;
  tenon_code code = TENON_ERROR_INVALID_ARGUMENT;
  for (const std::string& name : config.list("runtime.backends")) {
    try {
      if (!is_chosen(choices, lowercase(name))) {
        choices.push_back({lowercase(name), start(name)});
      }
    } catch (const Error& error) {
      const bool installed = find(name) != nullptr;
      problems.push_back(
          installed ? fmt::format("the backend '{}' is unavailable: {}", name, error.what())
                    : error.what());
      if (error.code() != TENON_ERROR_INVALID_ARGUMENT) {
        code = is_shortage(error) ? error.code() : TENON_ERROR_UNAVAILABLE;
      }
    }
  }
  const std::string origin = config.origin("runtime.backends");
  if (choices.empty()) {
    throw Error(code, origin + join(problems, "; "));
  }
  for (const std::string& problem : problems) {
    context_->log(TENON_LOG_WARNING,
                  fmt::format("{}{} (going on with '{}')", origin, problem, choices.front().name));
  }
  return choices;
}

/// Software devices, unless they are the application's own, come last, marked as fallbacks.
std::vector<BackendChoice> BackendSet::start_defaults(bool host_memory_only) {
  std::vector<BackendChoice> choices;
  bool has_gpu = false;
  for (const std::unique_ptr<Slot>& slot : slots_) {
    const Offer& offer = slot->offer;
    const bool adopted = devices_.contains(offer.name);
    const bool is_wanted = adopted || (offer.priority > 0 && !(offer.second_choice && has_gpu));
    if (!is_wanted || (host_memory_only && !offer.host_memory)) {
      continue;
    }
    const std::optional<Error> failure = try_start(*slot);
    if (!failure) {
      BackendChoice choice{offer.name, slot->backend};
      choice.fallback = !adopted && runs_on(choice, TENON_DEVICE_SOFTWARE);
      has_gpu = has_gpu || runs_on(choice, TENON_DEVICE_GPU);
      if (!choice.fallback || !offer.second_choice) {
        choices.push_back(std::move(choice));
      }
    } else {
      const bool is_normal = failure->code() == TENON_ERROR_UNAVAILABLE && slot->failure_is_normal;
      context_->log(
          is_normal ? TENON_LOG_INFO : TENON_LOG_WARNING,
          fmt::format("the backend '{}' is unavailable: {}", offer.name, failure->what()));
    }
  }
  std::stable_partition(choices.begin(), choices.end(),
                        [](const BackendChoice& choice) { return !choice.fallback; });
  return choices;
}

}  // namespace tenon

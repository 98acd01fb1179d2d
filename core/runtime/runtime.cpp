#include "core/runtime/runtime.hpp"

#include <mutex>

#include "core/graph/operator.hpp"
#include "core/runtime/config_sources.hpp"
#include "core/runtime/configured_limits.hpp"
#include "core/runtime/context.hpp"
#include "core/runtime/registry.hpp"
#include "sdk/support/memory.hpp"
#include "sdk/support/text.hpp"

namespace tenon {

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
  backends_.emplace(*registry_, config_, options_.devices, context_);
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
  backends_->adopt_devices();
}

Runtime::~Runtime() {
  backends_.reset();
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

void Runtime::trim() {
  backends_->trim();
  return_free_memory();
}

}  // namespace tenon

// Configuration, plugins and started backends: what the models of one application share.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/base/error.hpp"
#include "core/runtime/backend_set.hpp"
#include "core/runtime/config.hpp"

namespace tenon {

struct Operator;
class OperatorSet;
class Registry;

/// Safe to use from any thread. Models keep it in a shared_ptr.
class Runtime {
 public:
  /// Reads the configuration and finds the plugins, but loads none that it can avoid.
  explicit Runtime(const Options& options);
  Runtime(const Runtime&) = delete;
  Runtime& operator=(const Runtime&) = delete;
  ~Runtime();

  /// The standard operators.
  const OperatorSet& operators() const;
  /// A standard operator or a plugin's, whose library it then loads. Null if there is neither.
  const Operator* find_operator(const std::string& name);
  /// Throws if its name is taken.
  void add_operator(Operator op);
  const Config& config() const { return config_; }
  void log(tenon_log_level level, const std::string& message) const;
  tenon_context* context() const { return context_.get(); }

  /// The configuration for one load. `options` may be null.
  Config model_config(const Options* options) const;

  // As in BackendSet.
  std::vector<BackendChoice> select_backends(const Config& config) {
    return backends_->select(config);
  }
  const std::vector<std::string>& backend_names() const { return backends_->names(); }
  std::shared_ptr<Backend> start_backend(const std::string& name) { return backends_->start(name); }
  std::vector<std::string> default_order() { return backends_->default_order(); }
  /// Gives back the memory that the backends and the heap keep for reuse.
  void trim();

  Registry& registry() const { return *registry_; }

 private:
  Options options_;
  Config config_;
  /// Those for backends that are not installed, each warned of once.
  std::set<std::string> ignored_sections_;
  std::shared_ptr<tenon_context> context_;
  std::unique_ptr<Registry> registry_;
  std::mutex plugin_operators_mutex_;
  std::unique_ptr<OperatorSet> plugin_operators_;
  std::optional<BackendSet> backends_;
};

}  // namespace tenon

// Configuration, plugins and started backends: what the models of one application share.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/base/error.hpp"
#include "core/runtime/backend.hpp"
#include "core/runtime/config.hpp"

namespace tenon {

struct Operator;
class OperatorSet;
class Registry;

/// The name of the backend that the core runs with the operators' own kernels.
inline constexpr const char* kReferenceBackend = "reference";

/// Safe to use from any thread. Models keep it in a shared_ptr.
class Runtime : public std::enable_shared_from_this<Runtime> {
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

  /// Started backends, best first: the listed ones or the default order, then any fallbacks.
  std::vector<BackendChoice> select_backends(const Config& config);
  /// Every backend that was found, available or not.
  const std::vector<std::string>& backend_names() const { return backend_names_; }
  /// Starts a backend, once; null for `reference`. Throws if it is unknown or unavailable.
  std::shared_ptr<Backend> start_backend(const std::string& name);
  /// The available backends that a model uses when nobody chooses.
  std::vector<std::string> default_order();
  /// Has the started backends give back the memory that they keep for reuse.
  void trim();

  Registry& registry() const { return *registry_; }

 private:
  struct BackendSlot;

  void add_backends();
  void adopt_devices();
  BackendSlot* find_backend(const std::string& name) const;
  /// Returns why it is unavailable, if it is. Only a lack of memory earns a backend another try.
  std::optional<Error> start(BackendSlot& slot);
  std::shared_ptr<Backend> create_backend(BackendSlot& slot);
  std::vector<BackendChoice> start_listed(const Config& config);
  std::vector<BackendChoice> start_defaults(bool host_memory_only);

  Options options_;
  Config config_;
  /// Those for backends that are not installed, each warned of once.
  std::set<std::string> ignored_sections_;
  std::shared_ptr<tenon_context> context_;
  std::unique_ptr<Registry> registry_;
  std::mutex plugin_operators_mutex_;
  std::unique_ptr<OperatorSet> plugin_operators_;
  /// Those on the application's devices, then the others by falling priority.
  std::vector<std::unique_ptr<BackendSlot>> backends_;
  std::vector<std::string> backend_names_;
};

}  // namespace tenon

// A runtime's backends: each is started once, when it is first wanted, and put in order for a
// model.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "core/base/error.hpp"
#include "core/runtime/backend.hpp"
#include "core/runtime/config.hpp"

namespace tenon {

class Registry;

/// Safe to use from any thread, once the devices are adopted.
class BackendSet {
 public:
  /// Declares each backend's keys in `config`, and starts none. It keeps the references.
  BackendSet(Registry& registry, Config& config, const Options::Devices& devices,
             std::shared_ptr<tenon_context> context);
  ~BackendSet();

  /// Starts the backends on the application's devices. Their keys must have been set by now.
  void adopt_devices();

  /// Started backends, best first: the listed ones or the default order, then any fallbacks.
  std::vector<BackendChoice> select(const Config& config);
  /// Every backend that was found, available or not.
  const std::vector<std::string>& names() const { return names_; }
  /// Starts a backend, once; null for `reference`. Throws if it is unknown or unavailable.
  std::shared_ptr<Backend> start(const std::string& name);
  /// The available backends that a model uses when nobody chooses.
  std::vector<std::string> default_order();
  /// Has the started backends give back the memory that they keep for reuse.
  void trim();

 private:
  struct Slot;

  Slot* find(const std::string& name) const;
  /// Returns why it is unavailable, if it is. Only a lack of memory earns a backend another try.
  std::optional<Error> try_start(Slot& slot);
  std::shared_ptr<Backend> create(Slot& slot);
  std::vector<BackendChoice> start_listed(const Config& config);
  std::vector<BackendChoice> start_defaults(bool host_memory_only);

  Registry& registry_;
  const Config& config_;
  const Options::Devices& devices_;
  std::shared_ptr<tenon_context> context_;
  /// Those on the application's devices, then the others by falling priority.
  std::vector<std::unique_ptr<Slot>> slots_;
  std::vector<std::string> names_;
};

}  // namespace tenon

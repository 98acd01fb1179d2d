// A backend that a runtime has started.
#pragma once

#include <memory>
#include <string>

#include "tenon/plugin.h"

namespace tenon {

/// The name of the backend that the core runs with the operators' own kernels.
inline constexpr const char* kReferenceBackend = "reference";

/// Owns the instance. Models, sessions and device tensors share it, so it is destroyed last.
class Backend : public std::enable_shared_from_this<Backend> {
 public:
  /// `context` keeps alive the tenon_context that the instance was created with.
  Backend(const tenon_backend& table, void* instance, std::shared_ptr<const void> context)
      : table_(table), instance_(instance), context_(std::move(context)) {}
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  ~Backend() { table_.destroy(instance_); }

  std::string name() const { return table_.name; }
  /// A full-sized copy of the plugin's table, in which calls that it lacks are null.
  const tenon_backend& table() const { return table_; }
  void* instance() const { return instance_; }
  bool has_fixed_shapes() const { return (table_.flags & TENON_BACKEND_FIXED_SHAPES) != 0; }
  /// Null if it has none.
  const tenon_interop* interop() const { return table_.interop; }
  bool belongs_to(const tenon_context* context) const { return context_.get() == context; }
  /// The owner of the memory that it computes in: itself, or null for the host.
  Backend* memory() { return table_.memory != nullptr ? this : nullptr; }

 private:
  tenon_backend table_;
  void* instance_;
  std::shared_ptr<const void> context_;
};

/// One entry in the order of preference for a model.
struct BackendChoice {
  std::string name;
  /// Null for `reference`, which the core runs with the operators' own kernels.
  std::shared_ptr<Backend> backend;
  /// Whether it is there only to take what the user's own list declines.
  bool fallback = false;
};

}  // namespace tenon

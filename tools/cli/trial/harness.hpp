// One backend and `reference`, side by side.
#pragma once

#include <stdexcept>
#include <string>

#include "tools/cli/arguments.hpp"
#include "tools/cli/json.hpp"
#include "tools/cli/trial/test_graph.hpp"

namespace tenon::cli {

inline constexpr const char* kReference = "reference";

/// The plugin does not claim to do this, which is no fault.
class Declined : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct LoadSettings {
  /// Without them, the backend is offered the nodes just as they are.
  bool rewrites = false;
  bool check_buffers = true;
  /// Whether `reference` may run what the backend declines.
  bool fallback = false;
  /// How many sets of shapes stay bound; 0 leaves that to the configuration.
  size_t shape_cache = 0;
};

class Harness {
 public:
  /// Starts this backend and no other. Throws if it is unavailable.
  Harness(Options options, std::string backend);

  const std::string& backend() const { return backend_; }
  /// What the backend declares for its device.
  DType precision() const { return precision_; }
  /// The runtime's account of its plugins.
  const Json& description() const { return description_; }
  /// With an instance of the backend of its own.
  Runtime new_runtime() const { return Runtime(options_); }

  Model load_reference(const TestGraph& graph, bool rewrites = false) const;
  // These two throw Declined.
  Model load(const TestGraph& graph, const LoadSettings& settings = {}) const;
  Model load(const Runtime& runtime, const TestGraph& graph, const LoadSettings& settings) const;

 private:
  Options options_;
  std::string backend_;
  Runtime runtime_;
  Json description_;
  DType precision_ = DType::kFloat32;
};

void feed(Session& session, const Arrays& inputs);
/// Copies of the last run's outputs.
Arrays outputs_of(Session& session);
Arrays run_on(Session& session, const Arrays& inputs);
Arrays run_once(const Model& model, const Arrays& inputs);

}  // namespace tenon::cli

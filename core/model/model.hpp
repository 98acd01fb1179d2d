// A model, from its file to a compiled plan. Immutable, and shared by threads.
#pragma once

#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "core/import/import.hpp"
#include "core/model/name_list.hpp"
#include "core/model/port.hpp"
#include "core/plan/plan.hpp"
#include "core/runtime/runtime.hpp"
#include "tenon/tenon.h"

namespace tenon {

class Model {
 public:
  Model(std::shared_ptr<Runtime> runtime, const ImportRequest& request, const Config& config);
  Model(const Model&) = delete;
  Model& operator=(const Model&) = delete;

  Runtime& runtime() const { return *runtime_; }
  const Limits& limits() const { return limits_; }
  const Graph& graph() const { return *graph_; }
  const Plan& plan() const { return plan_; }
  const Metadata& metadata() const { return metadata_; }
  /// 0 for a new one in every session.
  uint64_t seed() const { return seed_; }

  const std::vector<tenon_port>& inputs() const { return inputs_; }
  const std::vector<tenon_port>& outputs() const { return outputs_; }
  const std::vector<tenon_placement>& placements() const { return placements_; }
  /// The symbols in the inputs' shapes, in the order in which they first appear.
  const Strings& placeholders() const { return placeholders_.names(); }
  /// For each axis of an input, its place among the placeholders; kNowhere for a fixed size.
  const std::vector<size_t>& placeholders_of(size_t input) const { return axes_[input]; }

  // These three throw for an unknown name.
  size_t find_input(std::string_view name) const { return input_names_.find(name); }
  size_t find_output(std::string_view name) const { return output_names_.find(name); }
  size_t find_placeholder(std::string_view name) const { return placeholders_.find(name); }

 private:
  void prepare_graph(const Config& config);
  void choose_outputs(const Strings& names);
  void settle_input_shapes(const Config& config);
  void list_ports();
  void list_placements(const Plan& plan);
  void warn_of_fallback() const;

  std::shared_ptr<Runtime> runtime_;
  Limits limits_;
  PlanOptions options_;
  uint64_t seed_;
  std::unique_ptr<Graph> graph_;
  Plan plan_;
  Metadata metadata_;

  std::deque<PortRecord> port_records_;
  MemoryCharge ports_charge_;
  std::vector<tenon_port> inputs_;
  std::vector<tenon_port> outputs_;
  std::vector<tenon_placement> placements_;
  NameList input_names_{"input"};
  NameList output_names_{"output"};
  NameList placeholders_{"placeholder"};
  std::vector<std::vector<size_t>> axes_;
};

/// The plan as JSON.
std::string describe(const Model& model);

}  // namespace tenon

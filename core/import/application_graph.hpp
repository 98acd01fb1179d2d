// A graph that an application builds call by call.
#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "core/import/graph_draft.hpp"

namespace tenon {

/// Unlike a format's graph it is inferred as it grows, and a call that throws leaves it as it was.
class ApplicationGraph {
 public:
  explicit ApplicationGraph(Runtime& runtime);

  tenon_id add_input(const tenon_port& port);
  tenon_id add_constant(const char* name, const tenon_tensor& elements);
  void add_node(tenon_node_spec spec, tenon_id* outputs);
  void set_outputs(std::vector<Output> outputs);
  /// Throws for an id that names none.
  Value& value(tenon_id id) const;
  /// The runtime's.
  const Limits& limits() const { return limits_; }

  /// What the outputs depend on, as import_graph would give it. It shares the constants.
  std::unique_ptr<Graph> copy() const;

 private:
  Limits limits_;
  tenon_source no_source_;
  ImportState state_;
  tenon_graph draft_;
  Graph& graph_;
  std::set<std::string> input_names_;
};

}  // namespace tenon

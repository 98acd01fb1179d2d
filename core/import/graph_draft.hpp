// The host's side of the calls with which a format builds a graph.
#pragma once

#include <list>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/graph/graph.hpp"
#include "core/import/source.hpp"
#include "tenon/plugin.h"

namespace tenon {

class Runtime;

/// What a model's graph and all of its subgraphs share while they are built.
struct ImportState {
  struct Definition {
    const tenon_graph* owner;
    Value* value;
  };

  Runtime& runtime;
  const tenon_source& source;
  /// By id; the first stands for TENON_OMITTED.
  std::vector<Definition> definitions = {{}};
  size_t node_count = 0;
  /// The decoded size of the weights that are far larger than their stored bytes.
  uint64_t inflated_bytes = 0;
  /// Of the stored weights, up to the size of the source.
  uint64_t weight_bytes = 0;
  /// How many nodes each has.
  std::map<std::string, size_t> unknown_operators = {};
  std::map<std::string, std::string> metadata = {};
};

}  // namespace tenon

struct tenon_graph {
  tenon_graph(tenon::ImportState& state, const tenon_graph* outer) : state_(state), outer_(outer) {}

  tenon_id add_input(const tenon_port& port);
  tenon_id add_constant(const char* name, tenon::DType dtype, tenon::Ints dims,
                        const tenon_stored& stored);
  void add_node(const tenon_node_spec& spec, tenon_id* outputs);
  void add_output(const char* name, tenon_id id);
  tenon_graph* create_subgraph();
  void set_metadata(const std::string& key, const char* value) { state_.metadata[key] = value; }

  tenon::Graph& graph();
  /// Hands the graph over; nothing can be added after that.
  std::unique_ptr<tenon::Graph> finish();

 private:
  tenon_id define(tenon::Value* value);
  tenon::Value* resolve(tenon_id id);
  /// Holds the place of a capture, or of an unknown operator's output.
  tenon::Value* stand_in();
  void attach_bodies(tenon::Node& node, const std::map<std::string, tenon_graph*>& bodies);

  tenon::ImportState& state_;
  const tenon_graph* outer_;
  std::unique_ptr<tenon::Graph> graph_ = std::make_unique<tenon::Graph>();
  std::vector<tenon::Output> outputs_;
  std::list<tenon_graph> subgraphs_;
  // This graph's own values for those of the graphs around it.
  std::map<tenon_id, tenon::Value*> outer_constants_;
  std::map<tenon_id, tenon::Value*> captures_;
};

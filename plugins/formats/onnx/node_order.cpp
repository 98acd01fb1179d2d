#include "node_order.hpp"

#include <unordered_map>
#include <unordered_set>

namespace tenon::onnx {
namespace {

Names names_read_by(const NodeProto& node);

/// The names that a subgraph takes from the graphs around it.
Names outer_names(const GraphProto& graph) {
  std::unordered_set<std::string_view> own;
  for (const ValueInfoProto& input : graph.inputs) {
    own.insert(input.name);
  }
  for (const Bytes initializer : graph.initializers) {
    own.insert(tensor_name(initializer));
  }
  for (const Bytes initializer : graph.sparse_initializers) {
    own.insert(sparse_tensor_name(initializer));
  }
  Names names = graph.outputs;
  for (const NodeProto& node : graph.nodes) {
    own.insert(node.outputs.begin(), node.outputs.end());
    const Names read = names_read_by(node);
    names.insert(names.end(), read.begin(), read.end());
  }
  std::erase_if(names, [&](std::string_view name) { return own.contains(name); });
  return names;
}

Names names_read_by(const NodeProto& node) {
  Names names = node.inputs;
  for (const AttributeProto& attribute : node.attributes) {
    if (attribute.graph) {
      const Names outer = outer_names(*attribute.graph);
      names.insert(names.end(), outer.begin(), outer.end());
    }
  }
  return names;
}

}  // namespace

std::vector<const NodeProto*> in_running_order(const std::vector<NodeProto>& nodes) {
  std::unordered_map<std::string_view, size_t> producers;
  for (size_t index = 0; index < nodes.size(); ++index) {
    for (const std::string_view name : nodes[index].outputs) {
      producers.emplace(name, index);
    }
  }
  producers.erase("");

  // A depth-first walk, on a stack of its own since a chain may be as long as the graph.
  enum class State { kWaiting, kOpen, kPlaced };
  struct Visit {
    size_t node;
    Names unchecked;
  };
  std::vector<State> states(nodes.size(), State::kWaiting);
  std::vector<Visit> stack;
  const auto open = [&](size_t node) {
    if (states[node] == State::kWaiting) {
      states[node] = State::kOpen;
      stack.push_back({node, names_read_by(nodes[node])});
    }
  };

  std::vector<const NodeProto*> order;
  for (size_t root = 0; root < nodes.size(); ++root) {
    open(root);
    while (!stack.empty()) {
      Visit& visit = stack.back();
      if (visit.unchecked.empty()) {
        states[visit.node] = State::kPlaced;
        order.push_back(&nodes[visit.node]);
        stack.pop_back();
        continue;
      }
      const auto producer = producers.find(visit.unchecked.back());
      visit.unchecked.pop_back();
      if (producer == producers.end()) {
        continue;
      }
      if (states[producer->second] == State::kOpen) {
        invalid("the graph has a cycle through " + quoted(producer->first));
      }
      open(producer->second);
    }
  }
  return order;
}

}  // namespace tenon::onnx

// A node that can outlive its graph, with copies of the facts around it.
#pragma once

#include <span>
#include <vector>

#include "core/graph/operator.hpp"

namespace tenon {

class DetachedNode {
 public:
  DetachedNode(const Node& original, std::span<const Fact* const> inputs) {
    std::vector<Value*> values;
    for (const Fact* input : inputs) {
      values.push_back(input != nullptr ? graph_.add_input("", {}) : nullptr);
      if (input != nullptr) {
        static_cast<Fact&>(*values.back()) = *input;
      }
    }
    node_ = &graph_.insert(nullptr, *original.op, original.name, values, original.outputs.size(),
                           original.attributes);
    for (size_t index = 0; index < original.outputs.size(); ++index) {
      node_->outputs[index]->type.dtype = original.outputs[index]->type.dtype;
    }
  }

  Graph& graph() { return graph_; }
  Node& node() { return *node_; }

 private:
  Graph graph_;
  Node* node_;
};

}  // namespace tenon

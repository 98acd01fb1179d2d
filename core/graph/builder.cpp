#include "core/graph/builder.hpp"

#include <algorithm>

#include "core/graph/inference.hpp"

namespace tenon {
namespace {

bool can_replace(const Type& old_type, const Type& new_type) {
  if (old_type.dtype != new_type.dtype || old_type.kind != new_type.kind) {
    return false;
  }
  if (!old_type.shape || !new_type.shape) {
    return true;
  }
  return std::equal(old_type.shape->begin(), old_type.shape->end(), new_type.shape->begin(),
                    new_type.shape->end(),
                    [](const Dim& left, const Dim& right) { return !differ(left, right); });
}

}  // namespace

Value* Builder::add(std::string_view op, std::vector<Value*> inputs, Attributes attributes) {
  return add_many(1, op, std::move(inputs), std::move(attributes)).front();
}

std::vector<Value*> Builder::add_many(size_t output_count, std::string_view op,
                                      std::vector<Value*> inputs, Attributes attributes) {
  check_node_count(added_.size() + 1, "the decomposition of a node");
  Node& node = graph_.insert(&anchor_, operators_.at(op), anchor_.name, std::move(inputs),
                             output_count, std::move(attributes));
  added_.push_back(&node);
  std::vector<Value*> outputs = node.outputs;
  for (Value* output : outputs) {
    output->name = fmt::format("{}:{}.{}", anchor_.name, op, output->id);
  }
  infer_node(node, operators_, Folding::kOn);
  if (is_folded(node)) {
    added_.pop_back();
    graph_.erase(node);
  }
  return outputs;
}

Value* Builder::constant(Tensor tensor) {
  return graph_.add_constant(fmt::format("{}:constant.{}", anchor_.name, graph_.values().size()),
                             std::make_shared<Constant>(std::move(tensor)));
}

std::vector<Value*> Builder::attempt(const Patch& patch) {
  try {
    std::vector<Value*> replacements = patch(*this, anchor_);
    if (replacements.empty()) {
      discard();
      return {};
    }
    replacements.resize(anchor_.outputs.size());
    for (size_t index = 0; index < replacements.size(); ++index) {
      const Value& old_value = *anchor_.outputs[index];
      const Value* new_value = replacements[index];
      if (new_value != nullptr ? !can_replace(old_value.type, new_value->type)
                               : old_value.is_used()) {
        fail(TENON_ERROR_INTERNAL, "a patch gives {} for output {} of {}, which is {}",
             new_value != nullptr ? to_string(new_value->type) : "nothing", index, anchor_.label(),
             to_string(old_value.type));
      }
    }
    return replacements;
  } catch (...) {
    discard();
    throw;
  }
}

void Builder::discard() {
  for (; !added_.empty(); added_.pop_back()) {
    graph_.erase(*added_.back());
  }
}

void Builder::commit(const std::vector<Value*>& replacements) {
  std::vector<Value*> may_be_dead{anchor_.output()};
  for (const Node* node : added_) {
    may_be_dead.push_back(node->output());
  }
  std::sort(added_.begin(), added_.end(), std::less<>());
  for (size_t index = 0; index < std::min(replacements.size(), anchor_.outputs.size()); ++index) {
    Value* old_value = anchor_.outputs[index];
    Value* new_value = replacements[index];
    if (new_value == nullptr) {
      continue;
    }
    if (std::binary_search(added_.begin(), added_.end(), new_value->producer, std::less<>())) {
      // Its readers were inferred from the old shape, which is as true as the new one.
      new_value->name = old_value->name;
      if (old_value->type.shape) {
        new_value->type.shape = old_value->type.shape;
      }
    }
    graph_.replace_uses(old_value, new_value);
  }
  added_.clear();
  for (const Value* value : may_be_dead) {
    if (value->producer != nullptr) {
      graph_.erase_if_dead(*value->producer);
    }
  }
}

}  // namespace tenon

// Finds nodes that compute what an earlier one has.
#pragma once

#include <string>
#include <unordered_map>

#include "core/graph/graph.hpp"

namespace tenon {

class Duplicates {
 public:
  /// An earlier node that has the same operator, attributes and inputs. If there is none, this one
  /// is remembered.
  const Node* find_or_add(const Node& node);

 private:
  /// First outputs, which tell when their node has been erased.
  std::unordered_map<std::string, const Value*> seen_;
};

}  // namespace tenon

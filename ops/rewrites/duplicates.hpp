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
  /// The same number for small constants with the same elements.
  size_t number_of(const ConstantPtr& constant);

  std::unordered_map<ConstantPtr, size_t> numbers_;
  std::unordered_map<std::string, size_t> numbers_by_elements_;
  /// First outputs, which tell when their node has been erased.
  std::unordered_map<std::string, const Value*> seen_;
  MemoryCharge charge_;
};

}  // namespace tenon

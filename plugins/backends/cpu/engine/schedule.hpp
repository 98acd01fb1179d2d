// A compiled partition: kernels in the order in which they run, and the weights that they own.
#pragma once

#include <vector>

#include "cpu/engine/operator.hpp"

namespace tenon::cpu {

struct Schedule {
  /// One node, or a chain of fused ones.
  struct Entry {
    Kernel kernel;
    size_t node = 0;  // the first, which the profile names
    std::vector<Operand> inputs;
    std::vector<Operand> outputs;
    bool data_dependent = false;
  };

  struct OperandInfo {
    int writer = -1;       // the node whose first output it is
    int last_reader = -1;  // an entry
    int output_index = -1;
    std::byte* constant = nullptr;
  };

  std::vector<Node> nodes;
  std::vector<Entry> entries;
  std::vector<OperandInfo> operands;
  std::vector<Operand> inputs;
  std::vector<plugin::HostMemory> weights;
};

}  // namespace tenon::cpu

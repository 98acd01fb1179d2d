// A compiled partition. Nothing in it depends on a shape.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "gpu/device.hpp"
#include "gpu/kernel.hpp"
#include "gpu/operator.hpp"
#include "gpu/walk.hpp"

namespace tenon::gpu {

struct Schedule {
  struct Kernel {
    KernelSpec spec;
    const Pipeline* pipeline = nullptr;
  };

  /// A node, together with those that it absorbed.
  struct Entry {
    Lowering lower;
    size_t node = 0;
    std::vector<Operand> outputs;
    bool sees_halves = false;
  };

  std::vector<Operand> inputs;
  std::vector<Operand> outputs;
  std::vector<Entry> entries;
  std::vector<Kernel> kernels;

  std::vector<std::shared_ptr<Buffer>> weight_blocks;
  std::vector<Region> weights;
  /// By operand; null unless it is a constant that was uploaded as it is.
  std::vector<Tensor> constants;
  std::vector<bool> halved;  // by operand
  std::vector<bool> leaves;  // by operand: whether it is among the outputs

  // The binder's own kernels, where the partition's types call for them.
  std::optional<WalkKernel> copy_words;
  std::optional<WalkKernel> copy_pairs;
  std::optional<WalkKernel> copy_halves;
  std::optional<WalkKernel> narrow;
  std::optional<WalkKernel> widen;
  KernelId unpack = 0;
  KernelId pack = 0;
};

}  // namespace tenon::gpu

// Kernels that visit each place of several strided tensors with equal dims. Broadcasting, slicing
// and transposition are then only a matter of strides.
#pragma once

#include <vector>

#include "gpu/kernel.hpp"
#include "gpu/tensor.hpp"

namespace tenon::gpu {

class Binder;
class Compiler;

class WalkKernel {
 public:
  /// The spec's first `walked` buffers are walked. Its body gets `p.places`, and
  ///   Place locate(uint index)
  /// whose result has an int for each of those buffers, under its name: `x(at.x)` is the element.
  /// `rank` is the most axes that the tensors can have, or TENON_UNKNOWN.
  WalkKernel(Compiler& compiler, KernelSpec spec, size_t walked, int rank);

  /// Places are visited in the memory order of the first tensor.
  void dispatch(Binder& binder, const std::vector<Tensor>& tensors,
                const std::vector<Word>& parameters = {}, int64_t places_per_group = 256) const;

 private:
  /// Drops axes of size 1, sorts the rest, and joins neighbours that nest in every tensor.
  std::vector<Tensor> simplified(std::vector<Tensor> tensors) const;

  size_t walked_;
  int rank_;
  KernelId kernel_;
};

}  // namespace tenon::gpu

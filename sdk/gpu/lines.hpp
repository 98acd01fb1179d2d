// Kernels in which several invocations share each line of a tensor: reductions, norms and scans.
#pragma once

#include <vector>

#include "gpu/binder.hpp"
#include "gpu/walk.hpp"

namespace tenon::gpu {

class LineKernel {
 public:
  /// Every buffer is walked from line to line, and `p.name_step` is its stride along one. The body
  /// builds on glsl/lines.glsl. `rank` is the most axes that can lie across the lines.
  LineKernel(Compiler& compiler, KernelSpec spec, int rank);

  /// The tensors have equal dims, and a line spans `axes`. An input is copied unless those axes
  /// nest evenly in it; in an output they must.
  void dispatch(Binder& binder, std::vector<Tensor> tensors, const Dims& axes,
                std::vector<Word> parameters = {}) const;

 private:
  WalkKernel walk_;
};

}  // namespace tenon::gpu

// Remakes one axis of a tensor from a table that the host works out at bind.
#pragma once

#include <vector>

#include "gpu/binder.hpp"
#include "gpu/walk.hpp"

namespace tenon::gpu {

struct SourceTap {
  int64_t index = 0;
  float weight = 1;
};

/// For each index of the output, what it is made of.
using SourceTable = std::vector<std::vector<SourceTap>>;

class Resampler {
 public:
  /// One that weighs takes float32. One that does not picks a single tap, of any type.
  Resampler(Compiler& compiler, Operand data, bool weighs);

  /// The result is dense in x's preferred order.
  Tensor along(Binder& binder, const Tensor& x, int axis, const SourceTable& sources) const;

 private:
  WalkKernel kernel_;
};

}  // namespace tenon::gpu

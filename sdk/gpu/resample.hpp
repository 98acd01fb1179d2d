// Remakes one axis of a tensor from a table that the host works out at bind.
#pragma once

#include <functional>
#include <vector>

#include "gpu/binder.hpp"
#include "gpu/walk.hpp"

namespace tenon::gpu {

struct SourceTap {
  int64_t index = 0;
  float weight = 1;
};

/// What each index along an axis of the output is made of.
struct Sources {
  int64_t length = 0;
  /// No index has more taps than this.
  double most_taps = 1;
  std::function<std::vector<SourceTap>(int64_t index)> taps_of;
};

class Resampler {
 public:
  /// One that weighs takes float32. One that does not picks a single tap, of any type.
  Resampler(Compiler& compiler, Operand data, bool weighs);

  /// The result is dense in x's preferred order.
  Tensor along(Binder& binder, const Tensor& x, int axis, const Sources& sources) const;

 private:
  WalkKernel kernel_;
};

}  // namespace tenon::gpu

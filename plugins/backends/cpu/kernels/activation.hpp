// The functions of one element that other kernels can apply before their results leave the cache.
#pragma once

#include <cstdint>
#include <limits>

#include "cpu/simd/isa.hpp"

namespace tenon::cpu {

inline constexpr float kInfinity = std::numeric_limits<float>::infinity();

struct Activation {
  enum class Kind {
    kNone,
    kClamp,  // to [alpha, beta]
    kLeakyRelu,
    kSigmoid,
    kTanh,
    kGelu,
    kGeluTanh,
    kSwish,
    kHardSigmoid,
    kHardSwish,
  };

  Kind kind = Kind::kNone;
  float alpha = 0;
  float beta = 0;
  // A kind that needs a pass can also be scaled and shifted. Adding -0 changes nothing, not even 0.
  float gain = 1;
  float offset = -0.0F;

  /// Kernels clamp their sums in registers, and go over what they have stored for the others.
  bool needs_a_pass() const { return kind != Kind::kNone && kind != Kind::kClamp; }
  float low() const { return kind == Kind::kClamp ? alpha : -kInfinity; }
  float high() const { return kind == Kind::kClamp ? beta : kInfinity; }
};

/// `from` and `to` may be the same memory.
using Activate = void (*)(const Activation& activation, const float* from, float* to,
                          int64_t count);
/// In place, on `columns` elements at each of `rows` offsets from `data`.
using ActivateRows = void (*)(const Activation& activation, float* data, const int64_t* offsets,
                              int64_t rows, int64_t columns);

Activate activate_kernel(Isa isa);
ActivateRows activate_rows_kernel(Isa isa);

}  // namespace tenon::cpu

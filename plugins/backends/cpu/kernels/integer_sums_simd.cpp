#include "cpu/kernels/integer_sums.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/integer_sums_simd.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/bytes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::cpu::HWY_NAMESPACE {
namespace {

/// A block's sums, with all the terms of each column folded into three.
class Sums {
 public:
  HWY_INLINE Sums(const SumsDestination& destination, const SumsBlock& block, float gain)
      : block_(block), line_(destination.columns) {
    for (int64_t column = 0; column < block.columns; column += kLanes) {
      const auto term = [&](auto tag, const auto* values, auto absent) TENON_INLINE_LAMBDA {
        return values != nullptr
                   ? load_some(tag, values + block.first_column + column, block.columns - column)
                   : hn::Set(tag, absent);
      };
      const Int32s excess = hn::Mul(term(kInt32s, destination.weight_sums, 0),
                                    hn::Set(kInt32s, destination.input_zero));
      hn::Store(term(kInt32s, destination.integer_bias, 0) - excess, kInt32s, offsets_ + column);

      const Vector later_scale = term(kFloats, destination.real.scale, 1.0F) * splat(gain);
      const Vector later_bias = term(kFloats, destination.real.bias, 0.0F) * splat(gain);
      const Vector scale = term(kFloats, destination.scale, 1.0F) * splat(destination.factor);
      store(scale * later_scale, scales_ + column);
      store(hn::MulAdd(term(kFloats, destination.bias, 0.0F), later_scale, later_bias),
            biases_ + column);
    }
  }

  HWY_INLINE Int32s integer(int64_t row, int64_t column) const {
    return hn::LoadU(kInt32s, block_.sums + row * block_.stride + column) +
           hn::Load(kInt32s, offsets_ + column);
  }

  HWY_INLINE Vector real(int64_t row, int64_t column) const {
    return hn::MulAdd(hn::ConvertTo(kFloats, integer(row, column)), load(scales_ + column),
                      load(biases_ + column));
  }

  /// Calls `visit(row, column, place, lanes)` on each vector. `place` is in the destination.
  template <class Visit>
  HWY_INLINE void for_each(const Visit& visit) const {
    int64_t place = block_.first_row * line_ + block_.first_column;
    if (block_.columns == kSumColumns) {
      for (int64_t row = 0; row < block_.rows; ++row, place += line_) {
#pragma GCC unroll 4
        for (int64_t column = 0; column < kSumColumns; column += kLanes) {
          visit(row, column, place + column, kLanes);
        }
      }
      return;
    }
    for (int64_t row = 0; row < block_.rows; ++row, place += line_) {
      for (int64_t column = 0; column < block_.columns; column += kLanes) {
        visit(row, column, place + column, block_.columns - column);
      }
    }
  }

 private:
  SumsBlock block_;
  int64_t line_;
  alignas(64) int32_t offsets_[kSumColumns];
  alignas(64) float scales_[kSumColumns];
  alignas(64) float biases_[kSumColumns];
};

void activate_block(const SumsDestination& destination, const SumsBlock& block, float* data,
                    int64_t stride) {
  int64_t offsets[kSumRows];
  for (int64_t row = 0; row < block.rows; ++row) {
    offsets[row] = row * stride;
  }
  destination.activate(destination.real.activation, data, offsets, block.rows, block.columns);
}

void finish_integers(const SumsDestination& destination, const SumsBlock& block) {
  const Sums sums(destination, block, 1);
  auto* to = static_cast<int32_t*>(destination.data);
  sums.for_each([&](int64_t row, int64_t column, int64_t place, int64_t lanes) TENON_INLINE_LAMBDA {
    store_some(sums.integer(row, column), kInt32s, to + place, lanes);
  });
}

void finish_floats(const SumsDestination& destination, const SumsBlock& block) {
  const Sums sums(destination, block, 1);
  const Activation& activation = destination.real.activation;
  const bool clamps = activation.kind == Activation::Kind::kClamp;
  const Vector low = splat(activation.alpha);
  const Vector high = splat(activation.beta);
  const float* addend = destination.real.addend;
  auto* to = static_cast<float*>(destination.data);
  sums.for_each([&](int64_t row, int64_t column, int64_t place, int64_t lanes) TENON_INLINE_LAMBDA {
    Vector value = sums.real(row, column);
    if (addend != nullptr) {
      value += load_up_to(addend + place, lanes);
    }
    store_up_to(clamps ? clamp(value, low, high) : value, to + place, lanes);
  });
  if (activation.needs_a_pass()) {
    activate_block(destination, block,
                   to + block.first_row * destination.columns + block.first_column,
                   destination.columns);
  }
}

/// `steps(row, column)` gives the results before they are rounded.
template <class Steps>
HWY_INLINE void store_bytes(const SumsDestination& destination, const Sums& sums,
                            const Steps& steps) {
  const Rounder rounder(destination.levels);
  auto* to = static_cast<uint8_t*>(destination.data);
  const uint8_t* residual = destination.residual;
  if (residual == nullptr) {
    sums.for_each(
        [&](int64_t row, int64_t column, int64_t place, int64_t lanes)
            TENON_INLINE_LAMBDA { rounder.store(steps(row, column), to + place, lanes); });
    return;
  }
  const Vector scale = splat(destination.sum.terms[0].scale);
  const TermReader other(destination.sum.terms[1]);
  const Rounder sum_rounder(destination.sum.levels);
  sums.for_each([&](int64_t row, int64_t column, int64_t place, int64_t lanes) TENON_INLINE_LAMBDA {
    const Vector own = rounder.round(steps(row, column));
    sum_rounder.store(hn::MulAdd(own, scale, other.load(residual + place, lanes)), to + place,
                      lanes);
  });
}

void finish_bytes(const SumsDestination& destination, const SumsBlock& block) {
  const Sums sums(destination, block, destination.gain);
  store_bytes(destination, sums, [&](int64_t row, int64_t column) TENON_INLINE_LAMBDA {
    return sums.real(row, column);
  });
}

void finish_activated_bytes(const SumsDestination& destination, const SumsBlock& block) {
  const Sums sums(destination, block, 1);
  alignas(64) float values[kSumRows * kSumColumns];
  sums.for_each([&](int64_t row, int64_t column, int64_t, int64_t) TENON_INLINE_LAMBDA {
    store(sums.real(row, column), values + row * kSumColumns + column);
  });
  activate_block(destination, block, values, kSumColumns);
  const Vector gain = splat(destination.gain);
  store_bytes(destination, sums, [&](int64_t row, int64_t column) TENON_INLINE_LAMBDA {
    return load(values + row * kSumColumns + column) * gain;
  });
}

void finish_sums(const SumsDestination& destination, const SumsBlock& block) {
  if (destination.kind == SumsDestination::Kind::kIntegers) {
    finish_integers(destination, block);
  } else if (destination.kind == SumsDestination::Kind::kFloats) {
    finish_floats(destination, block);
  } else if (destination.real.activation.needs_a_pass()) {
    finish_activated_bytes(destination, block);
  } else {
    finish_bytes(destination, block);
  }
}

void subtract_products(int32_t* sums, const int32_t* by_row, int64_t rows,
                       const int32_t* by_column) {
  for (int64_t row = 0; row < rows; ++row, sums += kSumColumns) {
    const Int32s factor = hn::Set(kInt32s, by_row[row]);
    for (int64_t column = 0; column < kSumColumns; column += kLanes) {
      const Int32s product = hn::Mul(factor, hn::LoadU(kInt32s, by_column + column));
      hn::StoreU(hn::LoadU(kInt32s, sums + column) - product, kInt32s, sums + column);
    }
  }
}

void from_floats(const float* from, int32_t* to, int64_t count) {
  for (int64_t index = 0; index < count; index += kLanes) {
    const Vector sums = load_up_to(from + index, count - index);  // what follows may be NaN
#if HWY_TARGET == HWY_AVX3
    const Int32s whole{_mm512_cvttps_epi32(sums.raw)};  // with no test for overflow
#else
    const Int32s whole = hn::ConvertTo(kInt32s, sums);
#endif
    hn::StoreU(whole, kInt32s, to + index);
  }
}

constexpr SumsKernels kSumsKernels{finish_sums, subtract_products, from_floats};

}  // namespace
}  // namespace tenon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::cpu {

const SumsKernels& sums_kernels(Isa isa) {
  return *TENON_FOR_ISA(isa, kSumsKernels);
}

}  // namespace tenon::cpu
#endif

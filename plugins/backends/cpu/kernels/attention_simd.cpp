#include "cpu/kernels/attention.hpp"

#include "cpu/kernels/activation.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/attention_simd.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/math-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::cpu::HWY_NAMESPACE {
namespace {

/// e^x for x up to 0. Weights below 2^-80 are dropped: they cannot affect a sum that holds a 1, and
/// their products would be subnormal, which is slow.
HWY_INLINE Vector softmax_weight(Vector x) {
  const Vector lowest = splat(-80);
  const Vector exponent = x * splat(1.44269504F);
  return hn::IfThenZeroElse(hn::Lt(exponent, lowest), exp2_in_range(at_least(exponent, lowest)));
}

float weigh_scores(const ScoreRow& row, float scale, RunningSoftmax& softmax) {
  float* const scores = row.scores;
  const float* const bias = row.bias;
  const int64_t visible = row.visible;
  const Vector factor = splat(scale);
  Vector maximum = splat(softmax.maximum);
  int64_t key = 0;
  const auto adjusted = [&](int64_t at) TENON_INLINE_LAMBDA {
    const Vector score =
        hn::MulAdd(load(scores + at), factor, bias != nullptr ? load(bias + at) : splat(0));
    store(score, scores + at);
    return score;
  };
  for (; key + 4 * kLanes <= visible; key += 4 * kLanes) {
    const Vector left = hn::Max(adjusted(key), adjusted(key + kLanes));
    const Vector right = hn::Max(adjusted(key + 2 * kLanes), adjusted(key + 3 * kLanes));
    maximum = hn::Max(hn::Max(left, right), maximum);
  }
  for (; key + kLanes <= visible; key += kLanes) {
    maximum = hn::Max(adjusted(key), maximum);
  }
  if (key < visible) {
    const int64_t tail = visible - key;
    const Vector offset = bias != nullptr ? load_first(bias + key, tail) : splat(0);
    const Vector score =
        hn::IfThenElse(hn::FirstN(kFloats, tail), hn::MulAdd(load(scores + key), factor, offset),
                       splat(-kInfinity));
    store(score, scores + key);
    maximum = hn::Max(score, maximum);
  }
  maximum = hn::MaxOfLanes(kFloats, maximum);

  Vector sum = splat(0);
  for (key = 0; key + 4 * kLanes <= visible; key += 4 * kLanes) {
    Vector weights[4];
#pragma GCC unroll 4
    for (int part = 0; part < 4; ++part) {
      weights[part] = softmax_weight(load(scores + key + part * kLanes) - maximum);
    }
    for (int part = 0; part < 4; ++part) {
      store(weights[part], scores + key + part * kLanes);
    }
    sum += (weights[0] + weights[1]) + (weights[2] + weights[3]);
  }
  for (; key < visible; key += kLanes) {
    const Vector weight = softmax_weight(load(scores + key) - maximum);
    store(weight, scores + key);
    sum += weight;
  }
  for (const int64_t count = row.count; key < count; key += kLanes) {
    store(splat(0), scores + key);
  }
  const float shrink = hn::GetLane(softmax_weight(splat(softmax.maximum) - maximum));
  softmax = {hn::GetLane(maximum), softmax.sum * shrink + sum_of_lanes(sum)};
  return shrink;
}

void scale_row(const float* from, float factor, int64_t count, float* to) {
  map(from, to, count, [factor](Vector x) HWY_ATTR { return x * splat(factor); });
}

void list_exclusions(const uint8_t* HWY_RESTRICT allowed, int64_t count,
                     float* HWY_RESTRICT biases) {
  for (int64_t key = 0; key < count; ++key) {
    biases[key] = allowed[key] != 0 ? 0 : -kInfinity;
  }
}

void score_keys(const float* query, const float* keys, int64_t stride, int64_t count,
                int64_t features, float* scores) {
  for (int64_t key = 0; key < count; ++key, keys += stride) {
    Vector sum = splat(0);
    for (int64_t feature = 0; feature < features; feature += kLanes) {
      const int64_t left = features - feature;
      prefetch(keys + kRowsAhead * stride + feature);
      sum = hn::MulAdd(load_up_to(query + feature, left), load_up_to(keys + feature, left), sum);
    }
    scores[key] = sum_of_lanes(sum);
  }
}

void gather_values(const float* weights, const float* values, int64_t stride, int64_t count,
                   int64_t features, float* total) {
  for (int64_t key = 0; key < count; ++key, values += stride) {
    const Vector weight = splat(weights[key]);
    for (int64_t feature = 0; feature < features; feature += kLanes) {
      const int64_t left = features - feature;
      prefetch(values + kRowsAhead * stride + feature);
      const Vector sum =
          hn::MulAdd(weight, load_up_to(values + feature, left), load_up_to(total + feature, left));
      store_up_to(sum, total + feature, left);
    }
  }
}

constexpr AttentionKernels kAttentionKernels{weigh_scores, scale_row, list_exclusions, score_keys,
                                             gather_values};

}  // namespace
}  // namespace tenon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::cpu {

const AttentionKernels& attention_kernels(Isa isa) {
  return *TENON_FOR_ISA(isa, kAttentionKernels);
}

}  // namespace tenon::cpu
#endif

// The parts of attention that are not matrix products.
#pragma once

#include <cstdint>

#include "cpu/simd/isa.hpp"

namespace tenon::cpu {

/// The softmax of one query, as far as its keys have been seen.
struct RunningSoftmax {
  float maximum;
  float sum;
};

/// One query's scores for a block of keys.
struct ScoreRow {
  float* scores;  // with room for whole vectors
  int64_t count;
  int64_t visible;    // the keys from here on are excluded
  const float* bias;  // for the visible keys, or null
};

struct AttentionKernels {
  /// Turns scores into weights, relative to the new maximum. Returns the factor by which what has
  /// been gathered with earlier weights must shrink.
  float (*weigh)(const ScoreRow& row, float scale, RunningSoftmax& softmax);
  void (*scale)(const float* from, float factor, int64_t count, float* to);
  /// 0 for the keys that are allowed, and minus infinity for the others.
  void (*exclusions)(const uint8_t* allowed, int64_t count, float* biases);

  // For a few queries, where packing the keys and values would cost more than using them.

  /// scores[key] = query . keys[key]
  void (*score)(const float* query, const float* keys, int64_t stride, int64_t count,
                int64_t features, float* scores);
  /// total += weights[key] * values[key], over all keys
  void (*gather)(const float* weights, const float* values, int64_t stride, int64_t count,
                 int64_t features, float* total);
};

const AttentionKernels& attention_kernels(Isa isa);

}  // namespace tenon::cpu

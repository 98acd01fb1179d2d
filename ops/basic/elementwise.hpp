// The kernels of elementwise operators. They widen a chunk at a time, since weights are large.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "core/graph/operator.hpp"
#include "ops/support/wide.hpp"

namespace tenon {

using Kernel = std::function<void(const Call&)>;

inline constexpr int64_t kChunkElements = 2048;

/// output = function(input 0), computed in T.
template <class T, class Function>
void map_input(const Call& call, Function function) {
  const int64_t count = call.output().size();
  std::vector<T> chunk;
  for (int64_t first = 0; first < count; first += kChunkElements) {
    chunk.resize(std::min(kChunkElements, count - first));
    widen<T>(call.input(0), first, chunk);
    for (T& element : chunk) {
      element = function(element);
    }
    narrow<T>(chunk, call.output(), first);
  }
}

template <class T>
using CombineChunks = void (*)(std::span<T> result, std::span<const T> operand);

template <class T>
void combine_input_chunks(const Call& call, CombineChunks<T> combine);

/// output = function(function(input 0, input 1), input 2)..., broadcast and computed in T.
template <class T, class Function>
void combine_inputs(const Call& call, Function /*stateless*/) {
  combine_input_chunks<T>(call, [](std::span<T> result, std::span<const T> operand) {
    for (size_t i = 0; i < result.size(); ++i) {
      result[i] = Function{}(result[i], operand[i]);
    }
  });
}

// These two take a generic function, and compute in the wide type of the first input.

template <class Function>
void map_wide(const Call& call) {
  visit_wide(call.input(0).dtype(), [&]<class T>(T) { map_input<T>(call, Function{}); });
}

template <class Function>
void combine_wide(const Call& call) {
  visit_wide(call.input(0).dtype(), [&]<class T>(T) { combine_inputs<T>(call, Function{}); });
}

template <class Function>
Kernel unary_kernel(Function /*stateless*/) {
  return map_wide<Function>;
}

template <class Function>
Kernel binary_kernel(Function /*stateless*/) {
  return combine_wide<Function>;
}

/// The kernel of every operator that keeps its input's bytes.
void copy_input(const Call& call);

}  // namespace tenon

#include "gpu/lines.hpp"

#include <algorithm>
#include <string>

#include "gpu/glsl.hpp"

namespace tenon::gpu {
namespace {

constexpr int64_t kLineWorkgroup = 256;
constexpr int64_t kMostPassesOverALine = 3;

WalkKernel walk_of_lines(Compiler& compiler, KernelSpec spec, int rank) {
  for (const BufferSpec& buffer : spec.buffers) {
    spec.parameters.push_back({"int", buffer.name + "_step"});
  }
  spec.parameters.insert(spec.parameters.end(),
                         {{"int", "line_length"}, {"uint", "lanes"}, {"uint", "side_by_side"}});
  spec.include(glsl("lines"));
  const size_t walked = spec.buffers.size();
  return {compiler, std::move(spec), walked, rank};
}

/// How many invocations share a line. Lines that lie side by side are best read by neighbouring
/// invocations, so they are shared only as far as it takes to fill the device.
int64_t lanes_for(int64_t lines, int64_t length, bool side_by_side, const Limits& limits) {
  const int64_t enough_threads = kLineWorkgroup * limits.processors;
  int64_t lanes = 1;
  while (lanes < kLineWorkgroup && 4 * lanes < length &&
         (!side_by_side || lines * lanes < enough_threads || length > 1024 * lanes)) {
    lanes *= 2;
  }
  if (kMostPassesOverALine * (length / lanes + kLineWorkgroup) > limits.max_loop_iterations) {
    throw Error(TENON_ERROR_UNSUPPORTED, "the device's loops cannot cover a line of " +
                                             std::to_string(length) + " elements");
  }
  return lanes;
}

}  // namespace

LineKernel::LineKernel(Compiler& compiler, KernelSpec spec, int rank)
    : walk_(walk_of_lines(compiler, std::move(spec), rank)) {}

void LineKernel::dispatch(Binder& binder, std::vector<Tensor> tensors, const Dims& axes,
                          std::vector<Word> parameters) const {
  const int rank = tensors.front().rank();
  Order order = plain_order(rank);
  const auto along = std::stable_partition(order.begin(), order.end(), [&](int64_t axis) {
    return std::find(axes.begin(), axes.end(), axis) == axes.end();
  });
  const auto across = static_cast<int>(along - order.begin());

  int64_t length = 0;
  bool side_by_side = false;
  for (Tensor& tensor : tensors) {
    tensor = tensor.permuted(order);
    length = tensor.without_axes(0, across).size();
    std::optional<Tensor> line = tensor.without_axes(0, across).reshaped({length});
    if (!line) {
      tensor = binder.dense(tensor, plain_order(rank));
    }
    const int64_t step = line ? line->strides[0] : 1;
    side_by_side = side_by_side || step > 1;
    parameters.emplace_back(step);
    tensor = tensor.without_axes(across, rank - across);
  }
  const int64_t lanes =
      lanes_for(tensors.front().size(), length, side_by_side, binder.device().limits());
  parameters.insert(parameters.end(), {length, lanes, side_by_side});
  walk_.dispatch(binder, tensors, parameters, kLineWorkgroup / lanes);
}

}  // namespace tenon::gpu

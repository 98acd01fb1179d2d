#include "gpu/resample.hpp"

#include <algorithm>

#include "gpu/glsl.hpp"
#include "gpu/values.hpp"

namespace tenon::gpu {
namespace {

/// The table is made on the host, where the limit on memory does not see it.
constexpr double kMostTableEntries = 1 << 26;

KernelSpec resampling_kernel(const std::string& type, bool weighs) {
  return {.name = "resample",
          .buffers = {writes("y", type), reads("x", type), reads("table", "ivec2")},
          .parameters = {{"int", "taps"}, {"int", "x_step"}},
          .config = {{"WEIGHS", weighs}},
          .body = glsl("resample")};
}

}  // namespace

Resampler::Resampler(Compiler& compiler, Operand data, bool weighs)
    : kernel_(compiler, resampling_kernel(weighs ? "float" : bits_type(data.dtype()), weighs), 3,
              data.rank()) {}

Tensor Resampler::along(Binder& binder, const Tensor& x, int axis, const Sources& sources) const {
  if (static_cast<double>(sources.length) * sources.most_taps > kMostTableEntries) {
    throw Error(TENON_ERROR_UNSUPPORTED, "the axis or its filter is too long for the GPU kernels");
  }
  const auto row_length = static_cast<size_t>(sources.most_taps);
  size_t taps = 0;
  std::vector<Word> words;
  words.reserve(2 * row_length * sources.length);
  for (int64_t index = 0; index < sources.length; ++index) {
    std::vector<SourceTap> row = sources.taps_of(index);
    taps = std::max(taps, row.size());
    row.resize(row_length, {0, 0});
    for (const SourceTap& tap : row) {
      words.insert(words.end(), {tap.index, tap.weight});
    }
  }
  if (static_cast<int64_t>(taps) > binder.device().limits().max_loop_iterations) {
    throw Error(TENON_ERROR_UNSUPPORTED, "the filter is longer than the device's loops");
  }

  Tensor line_starts = x;
  line_starts.dims[axis] = sources.length;
  line_starts.strides[axis] = 0;
  Tensor y = binder.temporary(x.dtype, line_starts.dims, x.preferred_order());
  Tensor table = binder.table(words, DType::kInt64).sliced(0, 0, 1).broadcast_to(y.dims);
  table.strides[axis] = static_cast<int64_t>(row_length);
  kernel_.dispatch(binder, {y, line_starts, table}, {taps, x.strides[axis]});
  return y;
}

}  // namespace tenon::gpu

#include "gpu/resample.hpp"

#include <algorithm>

#include "gpu/glsl.hpp"
#include "gpu/values.hpp"

namespace tenon::gpu {
namespace {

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

Tensor Resampler::along(Binder& binder, const Tensor& x, int axis,
                        const SourceTable& sources) const {
  size_t taps = 0;
  for (const std::vector<SourceTap>& row : sources) {
    taps = std::max(taps, row.size());
  }
  if (static_cast<int64_t>(taps) > binder.device().limits().max_loop_iterations) {
    throw Error(TENON_ERROR_UNSUPPORTED, "the filter is longer than the device's loops");
  }
  std::vector<Word> words;
  for (std::vector<SourceTap> row : sources) {
    row.resize(taps, {0, 0});
    for (const SourceTap& tap : row) {
      words.insert(words.end(), {tap.index, tap.weight});
    }
  }

  Tensor line_starts = x;
  line_starts.dims[axis] = std::ssize(sources);
  line_starts.strides[axis] = 0;
  Tensor y = binder.temporary(x.dtype, line_starts.dims, x.preferred_order());
  Tensor table = binder.table(words, DType::kInt64).sliced(0, 0, 1).broadcast_to(y.dims);
  table.strides[axis] = static_cast<int64_t>(taps);
  kernel_.dispatch(binder, {y, line_starts, table}, {taps, x.strides[axis]});
  return y;
}

}  // namespace tenon::gpu

#include "ops/support/movement.hpp"

#include <algorithm>
#include <cstring>

#include "ops/support/indexing.hpp"
#include "tenon/numeric.hpp"

namespace tenon {
namespace {

/// A line of elements in a tensor.
struct Line {
  const Tensor& tensor;
  int64_t first;
  int64_t step;
};

template <int64_t kBytes>
void copy_line_of(const Line& from, const Line& to, int64_t count) {
  const std::byte* source = from.tensor.data() + from.first * kBytes;
  std::byte* target = to.tensor.data() + to.first * kBytes;
  const int64_t source_step = from.step * kBytes;
  const int64_t target_step = to.step * kBytes;
  if (from.step == 1 && to.step == 1) {
    std::memmove(target, source, count * kBytes);
    return;
  }
  for (int64_t i = 0; i < count; ++i) {
    std::memcpy(target + i * target_step, source + i * source_step, kBytes);
  }
}

void copy_line(const Line& from, const Line& to, int64_t count) {
  const DType dtype = from.tensor.dtype();
  switch (bits_of(dtype)) {
    case 8:
      return copy_line_of<1>(from, to, count);
    case 16:
      return copy_line_of<2>(from, to, count);
    case 32:
      return copy_line_of<4>(from, to, count);
    case 64:
      return copy_line_of<8>(from, to, count);
    default:
      for (int64_t i = 0; i < count; ++i) {
        const uint64_t code = read_bits(dtype, from.tensor.data(), from.first + i * from.step);
        write_bits(dtype, to.tensor.data(), to.first + i * to.step, code);
      }
  }
}

Ints permuted(const Ints& values, const Ints& order) {
  Ints result;
  for (const int64_t axis : order) {
    result.push_back(values[axis]);
  }
  return result;
}

}  // namespace

void copy_elements(const Tensor& from, int64_t from_first, const Tensor& to, int64_t to_first,
                   int64_t count) {
  if (count > 0) {
    copy_line({from, from_first, 1}, {to, to_first, 1}, count);
  }
}

Region region_of(const Tensor& tensor) {
  return {tensor, strides_of(tensor.dims())};
}

void copy_region(std::span<const int64_t> dims, const Region& from, const Region& to) {
  if (element_count(dims) == 0) {
    return;
  }
  // The last axes make one line for as long as both sides keep their step.
  int64_t length = 1;
  int64_t from_step = 1;
  int64_t to_step = 1;
  for (; !dims.empty(); dims = dims.first(dims.size() - 1)) {
    const size_t axis = dims.size() - 1;
    if (length == 1) {
      from_step = from.strides[axis];
      to_step = to.strides[axis];
    } else if (dims[axis] != 1 &&
               (from.strides[axis] != from_step * length || to.strides[axis] != to_step * length)) {
      break;
    }
    length *= dims[axis];
  }
  // When transposing, the next line reads the same cache lines, if this one was short enough.
  constexpr int64_t kStripWidth = 64;
  const int64_t width = from_step > 1 && !dims.empty() ? kStripWidth : length;
  for (int64_t done = 0; done < length; done += width) {
    const int64_t from_first = from.first + done * from_step;
    const int64_t to_first = to.first + done * to_step;
    for_each_index(dims, [&](const Ints& index) {
      copy_line({from.tensor, from_first + offset_of(index, from.strides), from_step},
                {to.tensor, to_first + offset_of(index, to.strides), to_step},
                std::min(width, length - done));
    });
  }
}

void broadcast_into(const Tensor& from, const Tensor& to) {
  copy_region(to.dims(), {from, broadcast_strides(from.dims(), to.rank())}, region_of(to));
}

Tensor broadcast_to(const Tensor& tensor, const Ints& dims) {
  if (tensor.size() == element_count(dims)) {
    return tensor.reshaped(dims);
  }
  Tensor result(tensor.dtype(), dims);
  broadcast_into(tensor, result);
  return result;
}

void transpose_into(const Tensor& from, const Ints& order, const Tensor& to) {
  const Ints dims = permuted(from.dims(), order);
  copy_region(dims, {from, permuted(strides_of(from.dims()), order)}, {to, strides_of(dims)});
}

Tensor transposed(const Tensor& tensor, const Ints& order) {
  Tensor result(tensor.dtype(), permuted(tensor.dims(), order));
  transpose_into(tensor, order, result);
  return result;
}

void take_into(const Tensor& from, int64_t axis, Ints positions, const Tensor& to) {
  const AroundAxis source(from.dims(), axis);
  for (int64_t& position : positions) {
    position = normalize_index(position, source.size);
  }
  int64_t written = 0;
  for (int64_t outer = 0; outer < source.outer && written < to.size(); ++outer) {
    for (const int64_t position : positions) {
      copy_elements(from, source.offset(outer, position, 0), to, written, source.inner);
      written += source.inner;
    }
  }
}

}  // namespace tenon

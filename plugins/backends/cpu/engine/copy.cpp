#include "cpu/engine/copy.hpp"

#include <algorithm>
#include <cstring>

namespace tenon::cpu {

StridedCopy::StridedCopy(const Tensor& from, const Tensor& to, Isa isa)
    : element_bytes_(std::max<int64_t>(to.element_bytes(), 1)) {
  if (bits_of(to.dtype) < 8) {
    columns_ = {static_cast<int64_t>(byte_count(to.dtype, to.size())), 1, 1};
    return;
  }
  for (const int64_t index : to.order()) {
    const Axis axis{to.dims[index], from.strides[index], to.strides[index]};
    if (axis.size == 1) {
      continue;
    }
    Axis& outer = stack_[std::max(stack_rank_ - 1, 0)];
    if (stack_rank_ > 0 && outer.from == axis.from * axis.size && outer.to == axis.to * axis.size) {
      outer = {outer.size * axis.size, axis.from, axis.to};
    } else {
      stack_[stack_rank_++] = axis;
    }
  }
  if (stack_rank_ > 0) {
    columns_ = stack_[--stack_rank_];
  }
  if (stack_rank_ == 0) {
    return;
  }
  // The rows are the axis along which the source is contiguous, if the columns are not.
  auto* const end = stack_.begin() + stack_rank_;
  auto* const contiguous =
      std::find_if(stack_.begin(), end, [](const Axis& axis) { return axis.from == 1; });
  if (contiguous != end && columns_.from > 1 && columns_.to == 1) {
    std::rotate(contiguous, contiguous + 1, end);
    transpose_ = element_bytes_ == sizeof(float) ? transpose_kernel(isa) : nullptr;
  }
  rows_ = stack_[--stack_rank_];
}

template <class T>
void StridedCopy::copy_plane(const std::byte* from, std::byte* to, int64_t rows,
                             int64_t columns) const {
  Axis step = columns_;
  Axis line = rows_;
  // Interleaving a few planes, such as an image's colours, goes plane by plane.
  if (columns < 8 && rows > columns && line.from == 1) {
    std::swap(step, line);
    std::swap(rows, columns);
  }
  for (int64_t row = 0; row < rows; ++row) {
    const T* source = reinterpret_cast<const T*>(from) + row * line.from;
    T* target = reinterpret_cast<T*>(to) + row * line.to;
    if (step.from == 1 && step.to == 1) {
      std::memcpy(target, source, columns * sizeof(T));
    } else if (step.from == 0 && step.to == 1) {
      std::fill_n(target, columns, *source);
    } else {
      for (int64_t column = 0; column < columns; ++column) {
        target[column * step.to] = source[column * step.from];
      }
    }
  }
}

void StridedCopy::run(const std::byte* from, std::byte* to, const ThreadPool& pool) const {
  constexpr int64_t kTileElements = 4096;
  const bool crosses = rows_.from == 1 && columns_.from > 1;
  const int64_t widest =
      crosses ? kTileElements / std::min<int64_t>(rows_.size, 64) : kTileElements;
  const int64_t tile_columns = std::min(columns_.size, round_up(widest, 16));
  const int64_t tallest = ceil_div(kTileElements, tile_columns);
  const int64_t tile_rows = std::min(rows_.size, crosses ? round_up(tallest, 16) : tallest);
  const int64_t across = ceil_div(columns_.size, tile_columns);
  const int64_t down = ceil_div(rows_.size, tile_rows);
  int64_t tiles = across * down;
  for (int axis = 0; axis < stack_rank_; ++axis) {
    tiles *= stack_[axis].size;
  }

  pool.parallel(tiles, 2 * tile_rows * tile_columns, [&](int64_t begin, int64_t end, int) {
    for (int64_t tile = begin; tile < end; ++tile) {
      const int64_t column = tile % across * tile_columns;
      const int64_t row = tile / across % down * tile_rows;
      int64_t from_offset = row * rows_.from + column * columns_.from;
      int64_t to_offset = row * rows_.to + column * columns_.to;
      int64_t plane = tile / across / down;
      for (int axis = stack_rank_ - 1; axis >= 0; --axis) {
        from_offset += plane % stack_[axis].size * stack_[axis].from;
        to_offset += plane % stack_[axis].size * stack_[axis].to;
        plane /= stack_[axis].size;
      }
      const std::byte* source = from + from_offset * element_bytes_;
      std::byte* target = to + to_offset * element_bytes_;
      const int64_t rows = std::min(tile_rows, rows_.size - row);
      const int64_t columns = std::min(tile_columns, columns_.size - column);
      if (transpose_ != nullptr) {
        transpose_(reinterpret_cast<const float*>(source), columns_.from, columns, rows,
                   reinterpret_cast<float*>(target), rows_.to);
      } else if (element_bytes_ == 1) {
        copy_plane<uint8_t>(source, target, rows, columns);
      } else if (element_bytes_ == 2) {
        copy_plane<uint16_t>(source, target, rows, columns);
      } else if (element_bytes_ == 4) {
        copy_plane<uint32_t>(source, target, rows, columns);
      } else {
        copy_plane<uint64_t>(source, target, rows, columns);
      }
    }
  });
}

}  // namespace tenon::cpu

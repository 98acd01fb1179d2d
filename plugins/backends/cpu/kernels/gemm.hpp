// Matrix products c = a b, with b packed and a read where it lies.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "cpu/engine/machine.hpp"
#include "cpu/engine/sizes.hpp"
#include "cpu/kernels/destination.hpp"

namespace tenon::cpu {

/// A matrix anywhere in memory. Strides count elements.
struct MatrixView {
  const float* data;
  int64_t rows;
  int64_t columns;
  int64_t row_stride;
  int64_t column_stride;
};

/// A multiple of the panel width of every instruction set.
inline constexpr int64_t kWidestPanel = 64;

/// How many floats a right-hand side takes once packed.
int64_t packed_size(Isa isa, int64_t rows, int64_t columns);
/// Cuts `matrix` into panels of whole vectors, each stored row by row. `to` is 64-byte aligned.
void pack_matrix(Isa isa, const MatrixView& matrix, float* to);
void pack_matrix(const Machine& machine, const MatrixView& matrix, float* to);  // on all threads
/// Packs some of the rows of a right-hand side that has `depth` in all.
void pack_rows(Isa isa, const MatrixView& part, int64_t first_row, int64_t depth, float* to);
/// On all threads, each reading whole rows in order, as suits a matrix that is not in the cache.
void pack_rows(const Machine& machine, const MatrixView& part, int64_t first_row, int64_t depth,
               float* to);

/// Where the rows of a matrix start. Row numbers count through up to three nested axes, such as
/// the images, lines and pixels of a convolution.
struct RowLayout {
  std::array<int64_t, 2> inner_sizes{1, 1};
  std::array<int64_t, 3> strides{};

  RowLayout(int64_t stride = 0) : strides{stride, 0, 0} {}
  RowLayout(std::array<int64_t, 2> sizes, std::array<int64_t, 3> steps)
      : inner_sizes(sizes), strides(steps) {}

  void list_offsets(int64_t first, int64_t count, int64_t* offsets) const;
};

inline constexpr std::array<int64_t, 1> kWholeRow{0};

struct Product {
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t depth = 0;

  const float* a = nullptr;
  RowLayout a_rows;
  /// A row of `a` may be in pieces of equal length, at these offsets from its start.
  std::span<const int64_t> a_pieces = kWholeRow;
  const float* b = nullptr;  // packed
  int64_t unused_depth = 0;  // rows that b has beyond `depth`
  Destination output;
  RowLayout c_rows;
  int64_t first_row = 0;  // in both layouts

  int64_t flops() const { return capped_product({2, rows, columns, depth}); }
  /// In the units of ThreadPool::parallel.
  int64_t cost() const { return flops() / 32 + (rows + depth) * columns; }
};

/// On all threads, if it is large enough.
void multiply(const Machine& machine, const Product& product);
/// On the calling thread, for use inside a parallel loop.
void multiply_here(const Machine& machine, const Product& product);

}  // namespace tenon::cpu

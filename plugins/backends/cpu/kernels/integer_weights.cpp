#include "cpu/kernels/integer_weights.hpp"

#include <cstring>
#include <numeric>
#include <vector>

#include "cpu/engine/tensor.hpp"
#include "cpu/kernels/integer_tiles.hpp"

namespace tenon::cpu {
namespace {

/// Beyond one remainder in so many vectors, multiplying 16-bit numbers is as fast.
constexpr int64_t kVectorsPerRemainder = 3;

class IntegerPacker {
 public:
  using Method = IntegerWeights::Method;

  IntegerPacker(const Machine& machine, const ByteFilters& filters,
                const std::function<void*(int64_t)>& allocate)
      : machine_(machine),
        kernels_(integer_kernels(machine.isa)),
        filters_(filters),
        allocate_(allocate) {
    packed_.groups = filters.groups;
    packed_.depth = filters.taps * filters.inputs;
    packed_.columns = filters.columns;
    packed_.method = best_method();
    const bool has_tiles = packed_.method == Method::kTiles;
    strip_columns_ = has_tiles ? kTileStripColumns : kernels_.strip_columns;
    packed_.padded_depth = round_up(packed_.depth, has_tiles ? kMatrixRowBytes : kQuad);
    packed_.padded_columns = round_up(filters.columns, has_tiles ? strip_columns_ : kernels_.lanes);
    packed_.group_panels = ceil_div(filters.columns, kSumColumns);

    row_offsets_.resize(packed_.padded_depth);
    for (int64_t row = 0; row < packed_.depth; ++row) {
      row_offsets_[row] = row % filters.inputs * filters.input_stride + row / filters.inputs;
    }
  }

  IntegerWeights pack() {
    const int64_t bytes = packed_.groups * packed_.padded_columns * packed_.padded_depth;
    packed_.data = allocate<int8_t>(bytes);
    packed_.column_sums = allocate<int32_t>(packed_.groups * packed_.columns);
    std::vector<int64_t> starts(packed_.panels() + 1);
    for_each_strip(
        [&](int64_t panel, const Strip& strip) { starts[panel + 1] += fill(panel, strip); });
    std::partial_sum(starts.begin(), starts.end(), starts.begin());

    if (packed_.method == Method::kPairs) {
      if (starts.back() * kVectorsPerRemainder * kQuad * kernels_.lanes > bytes) {
        packed_.method = Method::kWords;
      } else if (starts.back() > 0) {
        take_remainders(std::move(starts));
      }
    }
    return packed_;
  }

 private:
  template <class T>
  T* allocate(int64_t count) const {
    return static_cast<T*>(allocate_(count * static_cast<int64_t>(sizeof(T))));
  }

  Method best_method() const {
    // A matrix that would leave most of a tile empty is quicker in vectors.
    const int64_t used = std::min<int64_t>(packed_.depth, kMatrixRowBytes) *
                         std::min(packed_.columns, kTileStripColumns);
    if (machine_.extensions.amx && 2 * used > kMatrixRowBytes * kTileStripColumns) {
      return Method::kTiles;
    }
    if (machine_.extensions.vnni) {
      return Method::kQuads;
    }
    return kernels_.multiply_pairs != nullptr ? Method::kPairs : Method::kWords;
  }

  /// One thread visits the strips of a panel, in order.
  void for_each_strip(const std::function<void(int64_t panel, const Strip&)>& visit) const {
    const int64_t depth = packed_.padded_depth;
    machine_.pool.parallel(
        packed_.panels(), depth * kSumColumns, [&](int64_t begin, int64_t end, int) {
          for (int64_t panel = begin; panel < end; ++panel) {
            const int64_t width =
                std::min(kSumColumns, packed_.padded_columns - packed_.first_column(panel));
            for (int64_t column = 0; column < width; column += strip_columns_) {
              visit(panel, {packed_.panel_data(panel) + column * depth, depth, column,
                            std::min(strip_columns_, width - column)});
            }
          }
        });
  }

  /// Returns how many remainders the strip would have.
  int64_t fill(int64_t panel, const Strip& strip) const {
    const int64_t in_group = packed_.first_column(panel) + strip.first_column;
    const int64_t first = panel / packed_.group_panels * packed_.columns + in_group;
    const int64_t columns = std::min(strip.columns, packed_.columns - in_group);
    const int64_t stride = filters_.column_stride;
    const uint32_t flips = filters_.flip * 0x01010101U;
    for (int64_t row = 0; row < strip.depth; row += kQuad) {
      const int64_t rows = std::clamp<int64_t>(packed_.depth - row, 0, kQuad);
      const auto kept = static_cast<uint32_t>((uint64_t{1} << 8 * rows) - 1);
      const std::array offsets{row_offsets_[row], row_offsets_[row + 1], row_offsets_[row + 2],
                               row_offsets_[row + 3]};
      const uint8_t* from = filters_.data + first * stride;
      int8_t* to = strip.weights + row * strip.columns;
      for (int64_t column = 0; column < columns; ++column, from += stride, to += kQuad) {
        const uint32_t bytes = from[offsets[0]] | from[offsets[1]] << 8 | from[offsets[2]] << 16 |
                               uint32_t{from[offsets[3]]} << 24;
        const uint32_t quad = (bytes ^ flips) & kept;
        std::memcpy(to, &quad, sizeof(quad));
      }
      std::fill_n(to, (strip.columns - columns) * kQuad, 0);
    }
    int32_t sums[kSumColumns];
    const int64_t remainders = kernels_.survey(strip, sums);
    std::copy_n(sums, columns, packed_.column_sums + first);
    return remainders;
  }

  void take_remainders(std::vector<int64_t> next) {
    packed_.remainders = allocate<Remainder>(next.back());
    packed_.remainder_starts = allocate<int64_t>(std::ssize(next));
    std::copy(next.begin(), next.end(), packed_.remainder_starts);
    for_each_strip([&](int64_t panel, const Strip& strip) {
      next[panel] =
          kernels_.take_remainders(strip, packed_.remainders + next[panel]) - packed_.remainders;
    });
  }

  const Machine& machine_;
  const IntegerKernels& kernels_;
  const ByteFilters& filters_;
  const std::function<void*(int64_t)>& allocate_;
  IntegerWeights packed_{};
  int64_t strip_columns_;
  std::vector<int64_t> row_offsets_;  // in the source; 0 for padding
};

}  // namespace

IntegerWeights pack_integer_weights(const Machine& machine, const ByteFilters& filters,
                                    const std::function<void*(int64_t bytes)>& allocate) {
  return IntegerPacker(machine, filters, allocate).pack();
}

}  // namespace tenon::cpu

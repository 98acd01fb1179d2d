// The weights of an integer product, packed for the best method that is exact on them.
#pragma once

#include <functional>

#include "cpu/engine/machine.hpp"
#include "cpu/kernels/integer_block.hpp"

namespace tenon::cpu {

/// A matrix for each group, with a row for each tap and input. The element of a column, an input
/// and a tap is at column * column_stride + input * input_stride + tap. Columns count on from
/// group to group.
struct ByteFilters {
  const uint8_t* data;
  uint8_t flip;  // makes them signed
  int64_t groups;
  int64_t columns;
  int64_t inputs;
  int64_t taps;
  int64_t column_stride;
  int64_t input_stride;
};

struct IntegerWeights {
  enum class Method { kWords, kPairs, kQuads, kTiles };

  Method method;
  // Of each group.
  int64_t depth;
  int64_t columns;
  int64_t padded_depth;
  int64_t padded_columns;
  int64_t group_panels;
  int64_t groups;

  int8_t* data;
  int32_t* column_sums;
  /// For kPairs. Those of a panel begin at its entry of `remainder_starts`.
  Remainder* remainders;
  int64_t* remainder_starts;

  // Panels count on from group to group.

  int64_t panels() const { return groups * group_panels; }
  int64_t first_column(int64_t panel) const { return panel % group_panels * kSumColumns; }
  int8_t* panel_data(int64_t panel) const {
    return data + (panel / group_panels * padded_columns + first_column(panel)) * padded_depth;
  }
};

/// `allocate` gives lasting memory that is 64-byte aligned.
IntegerWeights pack_integer_weights(const Machine& machine, const ByteFilters& filters,
                                    const std::function<void*(int64_t bytes)>& allocate);

}  // namespace tenon::cpu

#pragma once

#include <span>
#include <vector>

#include "tenon/image.hpp"

namespace tenon::image {

/// Resizes one axis of RGBA pixels. It rounds as Pillow does, whose pictures most models were
/// trained on: weights have 22 bits of fraction, and each axis gives whole levels.
class Resampler {
 public:
  /// How many pixels a row needs after its end, for `resize_row` to read.
  static constexpr int64_t kOverread = 3;

  /// Source pixels, counted along the whole source.
  struct Run {
    int64_t first = 0;
    int64_t count = 0;
  };

  /// Makes the pixels `wanted` of an axis that goes from `source_length` to `resized_length`.
  Resampler(Filter filter, int64_t source_length, int64_t resized_length, Run wanted);

  /// The source pixels that any wanted pixel needs.
  Run needed() const;
  /// Those that one of them needs. Runs never move backwards.
  Run run(int64_t index) const { return runs_[index]; }
  int64_t longest_run() const { return longest_run_; }

  /// Along a row, of which `source` holds the `needed()` pixels.
  void resize_row(const uint8_t* source, uint8_t* target) const;
  /// Down the columns: makes wanted row `index` from the rows of its run. `sums` is scratch space,
  /// with an element for each byte of a row.
  void blend_rows(int64_t index, std::span<const uint8_t* const> rows, std::span<int32_t> sums,
                  uint8_t* target) const;

 private:
  bool unchanged_;
  std::vector<Run> runs_;
  int64_t longest_run_ = 0;
  int64_t weight_stride_ = 0;     ///< A multiple of four.
  std::vector<int32_t> weights_;  ///< For each run, padded with zeros.
};

}  // namespace tenon::image

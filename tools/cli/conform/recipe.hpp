// Graphs in one line of text, in which the kit's tables and --case are written:
//
//   y = Conv(T[n,C,h,w], const T[8,C,3,3], pads=[1,1,1,1]); Add(Relu(y), 0.5)
//
// docs/conformance.md describes the notation.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "tools/cli/trial/test_graph.hpp"

namespace tenon::cli {

/// What the letters of a recipe stand for.
using LetterSizes = std::map<std::string, int64_t>;

/// Whether a letter may stand for another size in each run of one model.
inline bool may_vary(const std::string& letter) {
  return letter.front() >= 'a' && letter.front() <= 'z';
}

struct Interval {
  double low;
  double high;
};

/// Gives the same numbers for the same name on every platform, unlike <random>'s distributions.
class RandomSource {
 public:
  explicit RandomSource(std::string_view name);

  /// Uniform, and for integers with both ends included.
  Array array(DType dtype, const Dims& dims, Interval interval);

 private:
  double next();

  uint64_t state_ = 0;
};

class Recipe {
 public:
  /// `dtype` is what T stands for. Random numbers are such as `precision` holds exactly.
  /// `most_elements` bounds its inputs and weights together.
  Recipe(std::string_view text, DType dtype, const LetterSizes& sizes, DType precision,
         RandomSource& random, int64_t most_elements = int64_t{1} << 30);

  /// With a placeholder for each letter that may vary, or with fixed sizes.
  TestGraph graph(bool symbolic) const;
  Arrays inputs(const LetterSizes& sizes, RandomSource& random) const;

 private:
  class Parser;

  TestGraph graph_;
  /// By input.
  std::vector<Interval> intervals_;
  DType precision_;
};

/// The type that a recipe calls "f32", "i64" and so on; undefined for any other word.
DType dtype_for_word(std::string_view word);

}  // namespace tenon::cli

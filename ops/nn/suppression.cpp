// NonMaxSuppression, which keeps the best of boxes that overlap.
#include <algorithm>
#include <cmath>

#include "core/graph/interruption.hpp"
#include "ops/nn/common.hpp"
#include "ops/nn/interval.hpp"
#include "ops/nn/operators.hpp"

namespace tenon {
namespace {

struct Box {
  static Box from(const double* numbers, bool centred) {
    const auto side = [&](int axis) -> Interval {
      const double first = numbers[axis];
      const double second = numbers[axis + 2];
      return centred ? Interval{first - second / 2, first + second / 2}
                     : Interval{std::min(first, second), std::max(first, second)};
    };
    return {side(0), side(1)};
  }

  double area() const { return height.length() * width.length(); }

  Interval height;
  Interval width;
};

/// In float32, like the threshold, so that an overlap of exactly the threshold does not exceed it.
float intersection_over_union(const Box& left, const Box& right) {
  const auto overlap = [](const Interval& a, const Interval& b) {
    return std::max(std::min(a.end, b.end) - std::max(a.start, b.start), 0.0);
  };
  const double shared = overlap(left.height, right.height) * overlap(left.width, right.width);
  return shared > 0 ? shared / (left.area() + right.area() - shared) : 0;
}

enum SuppressionInput : size_t { kBoxes, kBoxScores, kMostBoxes, kMostOverlap, kLeastScore };

void suppression_types(Inference& node) {
  for (const size_t input : {kBoxes, kBoxScores, kMostOverlap, kLeastScore}) {
    require_type(node, input, Types::kFloat);
  }
  require_type(node, kMostBoxes, Types::kIndex);
  node.set_dtype(0, DType::kInt64);
}

void suppression_shapes(Inference& node) {
  const Shape scores = shape_of_rank(node, kBoxScores, 3);
  require_shape(node, kBoxes, {scores[0], scores[2], 4}, "the tensor of boxes");
  node.set_shape(0, {Dim::unknown(), 3});
}

/// The indices of the scores above the threshold, best first.
Ints ranked_candidates(std::span<const double> scores, std::optional<double> threshold) {
  Ints order = iota(0, std::ssize(scores));
  std::erase_if(order, [&](int64_t index) {
    return std::isnan(scores[index]) || (threshold && scores[index] <= *threshold);
  });
  std::stable_sort(order.begin(), order.end(),
                   [&](int64_t left, int64_t right) { return scores[left] > scores[right]; });
  return order;
}

void non_max_suppression(const Call& call) {
  const auto setting = [&](size_t input) -> std::optional<double> {
    const bool given = call.has_input(input) && call.input(input).size() > 0;
    return given ? std::optional(scalar_of<double>(call.input(input))) : std::nullopt;
  };
  const double most_boxes = setting(kMostBoxes).value_or(0);
  const double most_overlap = setting(kMostOverlap).value_or(0);
  require(most_overlap >= 0 && most_overlap <= 1, "iou_threshold is {}, but must be in [0, 1]",
          most_overlap);
  const bool centred = call.attributes().flag("center_point_box");
  const std::vector<double> boxes = widen<double>(call.input(kBoxes));
  const std::vector<double> scores = widen<double>(call.input(kBoxScores));
  const int64_t classes = call.input(kBoxScores).dim(1);
  const int64_t count = call.input(kBoxScores).dim(2);

  Ints selected;
  for (int64_t list = 0; list * count < std::ssize(scores); ++list) {
    const int64_t image = list / classes;
    std::vector<Box> kept;
    for (const int64_t index :
         ranked_candidates(std::span(scores).subspan(list * count, count), setting(kLeastScore))) {
      if (std::ssize(kept) >= most_boxes) {
        break;
      }
      allow_interruption();
      const Box box = Box::from(&boxes[4 * (image * count + index)], centred);
      if (std::none_of(kept.begin(), kept.end(), [&](const Box& better) {
            return intersection_over_union(box, better) > most_overlap;
          })) {
        kept.push_back(box);
        selected.insert(selected.end(), {image, list % classes, index});
      }
    }
  }
  narrow(selected, call.allocate_output(0, {std::ssize(selected) / 3, 3}));
}

}  // namespace

void add_suppression_operator(OperatorSet& operators) {
  operators.add({
      .name = "NonMaxSuppression",
      .inputs = {2, 5},
      .attributes = {{"center_point_box", 0}},
      .traits = kAnyRank | kDataDependent,
      .types = suppression_types,
      .shapes = suppression_shapes,
      .kernel = non_max_suppression,
  });
}

}  // namespace tenon

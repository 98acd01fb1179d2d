// Chooses the tile for a convolution of bytes, and transforms its weights.
#include <string>

#include "cpu/ops/integer_winograd.hpp"
#include "cpu/ops/window.hpp"

namespace tenon::cpu {
namespace {

constexpr int64_t kFilterTaps = 9;

bool suits_winograd(const Machine& machine, Node node, const Dims& weights) {
  constexpr int64_t kFewestChannels = 32;  // below which the transforms take longer than they save
  if (!machine.allows_winograd || machine.extensions.vnni ||
      integer_kernels(machine.isa).multiply_word_pairs == nullptr || weights.size() != 4 ||
      node.integer("group") != 1 || std::min(weights[0], weights[1]) < kFewestChannels) {
    return false;
  }
  return window_of_weights(node, weights).suits_winograd();
}

/// Cycles for each filter: two instructions in a cycle, and four bytes from memory.
double estimated_cycles(Node node, int64_t lanes, const IntegerTransforms* transforms) {
  const int64_t tile = transforms != nullptr ? transforms->tile : 1;
  const double tiles = expected_sizes(node.output()).tiles(tile);
  // Three instructions multiply four bytes in each lane, and two multiply two words.
  const double instructions = transforms != nullptr ? transforms->points() : kFilterTaps * 0.75;
  const double bytes = transforms != nullptr ? 2 * transforms->points() : kFilterTaps;
  return tiles * instructions / lanes / 2 + bytes / 4;
}

/// The filters, less their zero points.
class CentredFilters {
 public:
  CentredFilters(Operand weights, Operand zero_points)
      : columns_(weights.dim(0)),
        inputs_(weights.dim(1)),
        values_(columns_ * inputs_ * kFilterTaps),
        sums_(columns_) {
    const MappedConstant constant(weights);
    const auto* from = static_cast<const uint8_t*>(constant.view().data());
    const std::vector<int32_t> zeros = for_each_channel<int32_t>(zero_points, columns_);
    const uint8_t flip = flip_of(weights);
    const int64_t depth = inputs_ * kFilterTaps;
    for (int64_t column = 0; column < columns_; ++column) {
      int64_t sum = 0;
      int64_t size = 0;
      for (int64_t index = column * depth; index < (column + 1) * depth; ++index) {
        const int32_t value = (from[index] ^ flip) - flip - zeros[column];
        values_[index] = static_cast<int16_t>(value);
        sum += value;
        size += std::abs(value);
        largest_weight_ = std::max(largest_weight_, std::abs(value));
      }
      sums_[column] = static_cast<int32_t>(sum);
      // At worst, the input is 255 under all the weights of one sign, and 0 under the others.
      largest_sum_ = std::max(largest_sum_, (size + std::abs(sum)) / 2 * UINT8_MAX);
    }
  }

  bool fit(const IntegerTransforms& transforms) const {
    return largest_weight_ <= transforms.largest_weight && largest_sum_ <= transforms.largest_sum;
  }

  WinogradWords pack(Compiler& compiler, const IntegerTransforms& transforms) const {
    const IntegerKernels& kernels = integer_kernels(compiler.isa());
    const int64_t depth = round_up(inputs_, 2);
    const int64_t columns = round_up(columns_, kernels.lanes);
    auto* data = compiler.allocate<int16_t>(transforms.points() * depth * columns);
    auto* sums = compiler.allocate<int32_t>(columns_);
    std::copy(sums_.begin(), sums_.end(), sums);

    const int64_t width = kernels.strip_columns;
    const auto pack_strips = [&](int64_t begin, int64_t end, int /*worker*/) {
      for (int64_t first = begin * width; first < end * width; first += width) {
        const int64_t panel = first / kSumColumns * kSumColumns;
        const int64_t point_stride = std::min(kSumColumns, columns - panel) * depth;
        int16_t* to = data + (panel * transforms.points() + first - panel) * depth;
        for (int64_t input = 0; input < depth; input += 2) {
          for (int64_t column = first; column < std::min(first + width, columns); ++column) {
            transform(transforms, column, input, to++, point_stride);
            transform(transforms, column, input + 1, to++, point_stride);
          }
        }
      }
    };
    compiler.machine().pool.parallel(ceil_div(columns, width), width * depth * transforms.points(),
                                     pack_strips);
    return {&transforms, depth, columns, data, sums};
  }

 private:
  void transform(const IntegerTransforms& transforms, int64_t column, int64_t input, int16_t* to,
                 int64_t point_stride) const {
    static constexpr int16_t kPadding[kFilterTaps] = {};
    const int16_t* taps = column < columns_ && input < inputs_
                              ? &values_[(column * inputs_ + input) * kFilterTaps]
                              : kPadding;
    const auto rows = std::span(transforms.filter).first(transforms.side());
    for (const auto& [top, middle, bottom] : rows) {
      const int32_t left = top * taps[0] + middle * taps[3] + bottom * taps[6];
      const int32_t centre = top * taps[1] + middle * taps[4] + bottom * taps[7];
      const int32_t right = top * taps[2] + middle * taps[5] + bottom * taps[8];
      for (const std::array<int32_t, 3>& across : rows) {
        *to = static_cast<int16_t>(across[0] * left + across[1] * centre + across[2] * right);
        to += point_stride;
      }
    }
  }

  int64_t columns_;
  int64_t inputs_;
  std::vector<int16_t> values_;
  std::vector<int32_t> sums_;
  int32_t largest_weight_ = 0;
  int64_t largest_sum_ = 0;
};

}  // namespace

const WinogradWords* pack_integer_winograd(Compiler& compiler, Node node, Operand weights,
                                           Operand zero_points) {
  // A model is quantised to be small, so only its smaller layers may grow.
  constexpr int64_t kMostWords = 1 << 20;
  if (!suits_winograd(compiler.machine(), node, weights.dims())) {
    return nullptr;
  }
  const int64_t lanes = integer_kernels(compiler.isa()).lanes;
  std::optional<CentredFilters> filters;
  const IntegerTransforms* best = nullptr;
  for (const IntegerTransforms& transforms : integer_transforms(compiler.isa())) {
    if (weights.dim(0) * weights.dim(1) * transforms.points() > kMostWords ||
        estimated_cycles(node, lanes, &transforms) >= estimated_cycles(node, lanes, best)) {
      continue;
    }
    if (!filters) {
      filters.emplace(weights, zero_points);
    }
    best = filters->fit(transforms) ? &transforms : best;
  }
  if (best == nullptr) {
    return nullptr;
  }
  const std::string form = "winograd words " + std::to_string(best->tile) +
                           (zero_points ? " " + std::to_string(zero_points.index()) : "");
  return compiler.derive<WinogradWords>(
      weights, form, 1, [&](WinogradWords* to) { *to = filters->pack(compiler, *best); });
}

}  // namespace tenon::cpu

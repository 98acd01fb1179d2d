// Nearest and linear Resize, one axis at a time and in the layout that the input has.
#include <cmath>

#include "cpu/kernels/interpolate.hpp"
#include "cpu/ops/gather.hpp"
#include "cpu/ops/movement.hpp"

namespace tenon::cpu {
namespace {

constexpr std::string_view kCoordinateMode = "coordinate_transformation_mode";

/// Where the output's indices lie along one axis of the input. The arithmetic is in float32, the
/// type of the scales, and its order matters: rounding decides which neighbour is the nearest.
class AxisMap {
 public:
  /// A scale of 0 stands for the ratio of the sizes.
  AxisMap(std::string_view mode, int64_t from, int64_t to, float scale) : last_(from - 1) {
    const auto size = static_cast<float>(from);
    const auto whole = static_cast<float>(to);
    const float length = scale != 0 ? scale * size : whole;
    divisor_ = scale != 0 ? scale : whole / size;
    is_identity_ = from == to && divisor_ == 1;
    if (mode == "align_corners" || (mode == "pytorch_half_pixel" && to == 1)) {
      factor_ = static_cast<float>(last_);
      divisor_ = to > 1 ? length - 1 : 1;
    } else if (mode != "asymmetric") {
      centre_ = 0.5F;
      shift_ = mode == "half_pixel_symmetric" ? size * (1 - whole / length) / 2 : 0;
      corner_ = mode == "tf_half_pixel_for_nn" ? 0 : 0.5F;
    }
  }

  bool is_identity() const { return is_identity_; }

  double position(int64_t index) const {
    const float scaled = (static_cast<float>(index) + centre_) * factor_ / divisor_;
    const double unbounded = shift_ + scaled - corner_;
    return unbounded > 0 ? std::min(unbounded, static_cast<double>(last_)) : 0;
  }

 private:
  int64_t last_;
  bool is_identity_;
  float centre_ = 0;
  float factor_ = 1;
  float divisor_;
  float shift_ = 0;
  float corner_ = 0;
};

/// An index is the position plus `offset`, rounded up or down.
struct IndexRounding {
  bool up = false;
  double offset = 0;

  static IndexRounding named(std::string_view name) {
    if (name == "floor" || name == "ceil") {
      return {name == "ceil", 0};
    }
    return name == "round_prefer_floor" ? IndexRounding{true, -0.5} : IndexRounding{false, 0.5};
  }

  int64_t index_of(double position) const {
    const auto truncated = static_cast<int64_t>(position + offset);
    return truncated + (up && static_cast<double>(truncated) < position + offset ? 1 : 0);
  }
};

void interpolate_slices(Binder& binder, Address from, LineLayout layout, const Tensor& picks,
                        Address weights, Address to) {
  const int64_t count = picks.size();
  const Interpolate interpolate = interpolate_kernel(binder.isa());
  const int64_t flops = 3 * layout.line_count() * count;
  binder.step("interpolate", flops, [=, table = picks.address](const Frame& frame) {
    layout.parallel_slices(frame, count, [&](int64_t outer, int64_t first, int64_t run) {
      interpolate(frame.data(from) + outer * layout.length * layout.inner,
                  frame.data<int64_t>(table) + first, frame.data(weights) + first, run,
                  layout.inner, frame.data(to) + (outer * count + first) * layout.inner);
    });
  });
}

/// `x` is dense in `order`, and so is the result.
Tensor resize_axis(Binder& binder, Node node, const Tensor& x, const Order& order, int axis,
                   const AxisMap& map) {
  Dims dims = x.dims;
  const int64_t count = dims[axis] = binder.dims(node.output())[axis];
  const bool is_linear = node.text("mode") == "linear";
  const IndexRounding rounding =
      IndexRounding::named(is_linear ? "floor" : node.text("nearest_mode"));
  const Tensor picks = binder.temporary(DType::kInt64, {count});
  const Address weights = binder.temporary(DType::kFloat32, {count}).address;
  binder.step("resize_table", 0, [=, table = picks.address](const Frame& frame) {
    frame.parallel(count, 16, [&](int64_t begin, int64_t end, int) {
      for (int64_t index = begin; index < end; ++index) {
        const double position = map.position(index);
        const int64_t pick = rounding.index_of(position);
        frame.data<int64_t>(table)[index] = pick;
        frame.data(weights)[index] = static_cast<float>(position - static_cast<double>(pick));
      }
    });
  });

  // The axis may have size 1 in one of the two tensors, which hides its place in the order.
  LineLayout layout = LineLayout::of(x.dims[axis] != 1 ? x.dims : dims, order, AxisSet().set(axis));
  layout.length = x.dims[axis];
  const Tensor y = binder.temporary(x.dtype, dims, order);
  if (is_linear) {
    interpolate_slices(binder, x.address, layout, picks, weights, y.address);
  } else {
    gather_slices(binder, x, layout, picks, y);
  }
  return y;
}

/// One for each axis; 0 where sizes are given instead.
std::array<float, kMaxRank> scales_of(const Binder& binder, Node node, int rank) {
  std::array<float, kMaxRank> scales{};
  if (node.input(2)) {
    const std::span<const float> given = binder.elements(node.input(2)).elements<const float>();
    const std::span<const int64_t> axes = node.integers("axes");
    for (int64_t index = 0; index < std::ssize(given); ++index) {
      scales[axis_index(axes.empty() ? index : axes[index], rank)] = given[index];
    }
  }
  return scales;
}

Refusal claim_resize(Node node) {
  const bool is_linear = node.text("mode") == "linear";
  if (node.text("mode") == "cubic" || (is_linear && node.integer("antialias") != 0)) {
    return "no kernel for cubic or antialiased filters";
  }
  if (node.text(kCoordinateMode) == "tf_crop_and_resize" ||
      node.text("keep_aspect_ratio_policy") != "stretch") {
    return "no kernel that crops or keeps the aspect ratio";
  }
  return is_linear ? claim_type(node.input(0), {DType::kFloat32}) : claim_whole_bytes(node);
}

Kernel compile_resize(Compiler& /*compiler*/, Node node) {
  return [node](Binder& binder) {
    const Order order = order_to_grow(binder.input(node.input(0)));
    Tensor x = binder.input(node.input(0), order);
    const Dims from = x.dims;
    const Dims to = binder.dims(node.output());
    const std::array<float, kMaxRank> scales = scales_of(binder, node, x.rank());
    // Shrinking first and inner axes first leave the fewest elements for the slowest passes.
    for (const bool shrinks : {true, false}) {
      for (int place = x.rank() - 1; place >= 0; --place) {
        const auto axis = static_cast<int>(order[place]);
        const AxisMap map(node.text(kCoordinateMode), from[axis], to[axis], scales[axis]);
        if ((to[axis] < from[axis]) == shrinks && !map.is_identity()) {
          x = resize_axis(binder, node, x, order, axis, map);
        }
      }
    }
    binder.alias(node.output(), x);
  };
}

const Family kResize{{"Resize", claim_resize, compile_resize}};

}  // namespace
}  // namespace tenon::cpu

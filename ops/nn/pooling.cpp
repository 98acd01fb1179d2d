// The sliding and the global pools, and MaxUnpool.
#include <algorithm>
#include <cmath>

#include "core/graph/interruption.hpp"
#include "ops/nn/common.hpp"
#include "ops/nn/operators.hpp"
#include "ops/nn/window.hpp"
#include "ops/support/movement.hpp"

namespace tenon {
namespace {

Shape pool_taps(const Attributes& attributes) {
  return to_shape(attributes.integers("kernel_shape"));
}

Window pool_window(const Call& call) {
  return Window::over(to_shape(spatial(call.input(0))), pool_taps(call.attributes()),
                      call.attributes());
}

void pool_shapes(Inference& node) {
  const Shape taps = pool_taps(node.attributes());
  const Shape x = shape_of_rank(node, 0, std::ssize(taps) + 2);
  const Window window = Window::over(spatial(x), taps, node.attributes());
  const Shape shape = joined({x[0], x[1]}, window.positions());
  node.set_shape(0, shape);
  node.set_shape(1, shape);
}

/// Calls `visit(from, to)` with the offsets of each input element and each output that pools it.
template <class Visit>
void for_each_pooled(const Call& call, Visit visit) {
  const Window window = pool_window(call);
  const int64_t step = window.step();
  const int64_t pixels = element_count(spatial(call.input(0)));
  const int64_t positions = element_count(spatial(call.output()));
  const int64_t planes = call.output().size() / positions;
  window.visit_runs([&](std::span<const TapRun> runs) {
    for (int64_t plane = 0; plane < planes; ++plane) {
      for (const TapRun& run : runs) {
        allow_interruption();
        for (int64_t i = 0; i < run.count; ++i) {
          visit(plane * pixels + run.pixel + i * step, plane * positions + run.position + i);
        }
      }
    }
  });
}

/// The offset that an element would have if its plane were stored in column-major order.
int64_t column_major_offset(int64_t offset, std::span<const int64_t> plane) {
  int64_t within = 0;
  for (auto size = plane.rbegin(); size != plane.rend(); ++size) {
    within = within * *size + offset % *size;
    offset /= *size;
  }
  return offset * element_count(plane) + within;
}

void max_pool(const Call& call) {
  const std::vector<double> x = widen<double>(call.input(0));
  std::vector<double> y(call.output().size(), -HUGE_VAL);
  Ints sources(y.size(), -1);
  for_each_pooled(call, [&](int64_t from, int64_t to) {
    if (sources[to] < 0 || x[from] > y[to] || std::isnan(x[from])) {
      y[to] = x[from];
      sources[to] = from;
    }
  });
  store_rounded(std::move(y), call.output());

  if (call.has_output(1)) {
    if (call.attributes().flag("storage_order")) {
      for (int64_t& source : sources) {
        source = source < 0 ? source : column_major_offset(source, spatial(call.input(0)));
      }
    }
    narrow(sources, call.output(1));
  }
}

/// How many taps an average is taken over. What overhangs the padding never counts.
int64_t counted_taps(const WindowAxis& axis, int64_t position, bool counts_padding) {
  const auto taps_before = [&](const Dim& pixel) {
    const Dim distance = pixel + axis.pad_begin - Dim(position) * axis.stride;
    return std::clamp<int64_t>(ceil_div(distance, axis.dilation).value(), 0, axis.taps.value());
  };
  return counts_padding ? taps_before(axis.pixels + axis.pad_end)
                        : taps_before(axis.pixels) - taps_before(0);
}

/// For each position of a plane, the number of elements that the average is taken over.
Ints pool_divisors(const Call& call) {
  const Window window = pool_window(call);
  const bool counts_padding = call.attributes().flag("count_include_pad");
  Ints divisors;
  for_each_index(spatial(call.output()), [&](const Ints& position) {
    int64_t& divisor = divisors.emplace_back(1);
    for (size_t axis = 0; axis < position.size(); ++axis) {
      divisor *= counted_taps(window.axes[axis], position[axis], counts_padding);
    }
  });
  return divisors;
}

void average_pool(const Call& call) {
  const std::vector<double> x = widen<double>(call.input(0));
  std::vector<double> y(call.output().size());
  for_each_pooled(call, [&](int64_t from, int64_t to) { y[to] += x[from]; });
  const Ints divisors = pool_divisors(call);
  for (size_t i = 0; i < y.size(); ++i) {
    y[i] /= std::max<int64_t>(divisors[i % divisors.size()], 1);
  }
  narrow(y, call.output());
}

void lp_pool_types(Inference& node) {
  require_type(node, 0, Types::kFloat);
  positive_attribute(node.attributes(), "p");
}

void lp_pool(const Call& call) {
  const double p = call.attributes().integer("p");
  const std::vector<double> x = widen<double>(call.input(0));
  std::vector<double> y(call.output().size());
  for_each_pooled(call, [&](int64_t from, int64_t to) { y[to] += std::pow(std::abs(x[from]), p); });
  for (double& sum : y) {
    sum = std::pow(sum, 1 / p);
  }
  narrow(y, call.output());
}

Operator sliding_pool(const char* name, AttributeSpec own, Rule types,
                      void (*kernel)(const Call&)) {
  return {
      .name = name,
      .attributes = window_attributes({auto_pad_attribute(),
                                       required_attribute<Ints>("kernel_shape"),
                                       {"ceil_mode", 0},
                                       std::move(own)}),
      .traits = kAnyRank,
      .types = std::move(types),
      .shapes = pool_shapes,
      .kernel = kernel,
  };
}

void global_pool_shapes(Inference& node) {
  require_least_rank(node, 0, 2);
  Shape shape = node.shape(0);
  std::fill(shape.begin() + 2, shape.end(), 1);
  node.set_shape(0, std::move(shape));
}

Patch global_pool_by(const char* reduction) {
  return [reduction](Builder& builder, const Node& node) -> Values {
    const std::optional<int64_t> rank = rank_of(node.input(0));
    if (!rank) {
      return {};
    }
    return {reduce(builder, reduction, node.input(0), iota(2, *rank))};
  };
}

Values decompose_global_lp_pool(Builder& builder, const Node& node) {
  if (!has_known_ranks(node)) {
    return {};
  }
  const double p = node.attributes.integer("p");
  Value* x = at_least_float32(builder, node.input(0));
  Value* powers = with_scalar(builder, "Pow", builder.add("Abs", {x}), p);
  Value* sum = reduce(builder, "ReduceSum", powers, iota(2, *rank_of(x)));
  return as_outputs(builder, node, {with_scalar(builder, "Pow", sum, 1 / p)});
}

/// The shape that the indices count in. A larger `output_shape` adds zeros at the ends of its axes.
Shape unpooled_shape(const Shape& x, const Attributes& attributes) {
  const Window window = Window::transposed(spatial(x), pool_taps(attributes), attributes);
  return joined({x[0], x[1]}, window.pixels());
}

void max_unpool_shapes(Inference& node) {
  const int64_t rank = std::ssize(node.attributes().integers("kernel_shape")) + 2;
  const Shape x = shape_of_rank(node, 0, rank);
  require_shape(node, 1, x, "the tensor of indices");
  Shape shape = unpooled_shape(x, node.attributes());
  if (node.has_input(2)) {
    require_shape(node, 2, {rank}, "the output shape");
    const Shape least = std::exchange(shape, node.elements(2).value_or(unknown_shape(rank)));
    for (int64_t axis = 0; axis < rank; ++axis) {
      require((shape[axis] - least[axis]).range().high >= 0,
              "the output shape is too small for the unpooled values along axis {}", axis);
    }
  }
  node.set_shape(0, std::move(shape));
}

void max_unpool(const Call& call) {
  const Tensor& x = call.input(0);
  const Tensor unpooled(x.dtype(),
                        *to_integers(unpooled_shape(to_shape(x.dims()), call.attributes())));
  fill(unpooled, 0);
  const Ints targets = call.input(1).integers();
  for (int64_t i = 0; i < std::ssize(targets); ++i) {
    require(targets[i] >= 0 && targets[i] < unpooled.size(), "index {} is outside [0, {})",
            targets[i], unpooled.size());
    copy_elements(x, i, unpooled, targets[i], 1);
  }
  fill(call.output(), 0);
  copy_region(unpooled.dims(), region_of(unpooled), region_of(call.output()));
}

}  // namespace

void add_pooling_operators(OperatorSet& operators) {
  const Rule floats = same_types(Types::kFloat);
  const Rule values_and_indices = [](Inference& node) {
    require_type(node, 0, Types::kNumeric);
    node.set_dtype(1, DType::kInt64);
  };
  Operator max = sliding_pool("MaxPool", {"storage_order", 0}, values_and_indices, max_pool);
  max.outputs = {1, 2};
  operators.add(std::move(max));
  operators.add(sliding_pool("AveragePool", {"count_include_pad", 0}, floats, average_pool));
  operators.add(sliding_pool("LpPool", {"p", 2}, lp_pool_types, lp_pool));

  operators.add({
      .name = "GlobalAveragePool",
      .types = floats,
      .shapes = global_pool_shapes,
      .decompose = global_pool_by("ReduceMean"),
  });
  operators.add({
      .name = "GlobalMaxPool",
      .types = same_types(Types::kNumeric),
      .shapes = global_pool_shapes,
      .decompose = global_pool_by("ReduceMax"),
  });
  operators.add({
      .name = "GlobalLpPool",
      .attributes = {{"p", 2}},
      .types = lp_pool_types,
      .shapes = global_pool_shapes,
      .decompose = decompose_global_lp_pool,
  });

  operators.add({
      .name = "MaxUnpool",
      .inputs = {2, 3},
      .attributes = {required_attribute<Ints>("kernel_shape"), optional_attribute<Ints>("strides"),
                     optional_attribute<Ints>("pads")},
      .shape_operands = {2},
      .traits = kAnyRank,
      .types = data_and_indices(Types::kNumeric),
      .shapes = max_unpool_shapes,
      .kernel = max_unpool,
  });
}

}  // namespace tenon

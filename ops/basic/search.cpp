// Operators that find elements: the largest, the non-zero, the distinct.
#include <algorithm>

#include "ops/basic/operators.hpp"
#include "ops/support/arithmetic.hpp"
#include "ops/support/indexing.hpp"
#include "ops/support/movement.hpp"
#include "ops/support/rules.hpp"
#include "ops/support/wide.hpp"

namespace tenon {
namespace {

/// Calls `visit(line, outer, inner)` with the elements of each line along an axis.
template <class T, class Visit>
void for_each_line(const Tensor& tensor, int64_t axis, Visit visit) {
  const AroundAxis layout(tensor.dims(), axis);
  const std::vector<T> values = widen<T>(tensor);
  std::vector<T> line(layout.size);
  for (int64_t outer = 0; outer < layout.outer; ++outer) {
    for (int64_t inner = 0; inner < layout.inner; ++inner) {
      for (int64_t i = 0; i < layout.size; ++i) {
        line[i] = values[layout.offset(outer, i, inner)];
      }
      visit(line, outer, inner);
    }
  }
}

void arg_shapes(Inference& node) {
  Shape shape = node.shape(0);
  const int64_t axis = normalize_axis(node.attributes().integer("axis"), node.rank(0));
  const Dim length = std::exchange(shape[axis], 1);
  require(length != 0 || !differ(product(shape), 0), "axis {} is empty", axis);
  if (!node.attributes().flag("keepdims")) {
    shape.erase(shape.begin() + axis);
  }
  node.set_shape(0, std::move(shape));
}

/// As in NumPy, NaN is both the largest and the smallest.
template <class T>
int64_t position_of_extreme(const std::vector<T>& line, bool largest, bool last) {
  const auto beats = [largest](T a, T b) {
    return std::isnan(a) ? !std::isnan(b) : (largest ? a > b : a < b);
  };
  size_t best = 0;
  for (size_t i = 1; i < line.size(); ++i) {
    if (last ? !beats(line[best], line[i]) : beats(line[i], line[best])) {
      best = i;
    }
  }
  return static_cast<int64_t>(best);
}

Operator arg_operator(const char* name, bool largest) {
  const auto kernel = [largest](const Call& call) {
    const int64_t axis = call.attributes().integer("axis");
    const bool last = call.attributes().flag("select_last_index");
    Ints positions;
    visit_wide(call.input(0).dtype(), [&]<class T>(T) {
      for_each_line<T>(call.input(0), axis, [&](const std::vector<T>& line, int64_t, int64_t) {
        positions.push_back(position_of_extreme(line, largest, last));
      });
    });
    narrow(positions, call.output());
  };
  return {
      .name = name,
      .attributes = {{"axis", int64_t{0}},
                     {"keepdims", int64_t{1}},
                     {"select_last_index", int64_t{0}}},
      .types = same_types(Types::kNumeric, DType::kInt64),
      .shapes = arg_shapes,
      .kernel = kernel,
  };
}

void top_k_types(Inference& node) {
  data_and_indices(Types::kNumeric)(node);
  node.set_dtype(1, DType::kInt64);
}

void top_k_shapes(Inference& node) {
  require_scalar(node, 1);
  Shape shape = node.shape(0);
  const int64_t axis = normalize_axis(node.attributes().integer("axis"), node.rank(0));
  const auto elements = node.elements(1);
  const Dim k = elements ? elements->at(0) : Dim::unknown();
  require_size(k, "K");
  require_at_most(k, shape[axis], "K");
  shape[axis] = k;
  node.set_shape(0, shape);
  node.set_shape(1, shape);
}

using IndexOrder = std::function<bool(int64_t, int64_t)>;

/// 0 to count - 1, sorted; ties keep their order.
Ints sorted_positions(int64_t count, const IndexOrder& before) {
  Ints positions = iota(0, count);
  std::stable_sort(positions.begin(), positions.end(),
                   [&before](int64_t left, int64_t right) { return before(left, right); });
  return positions;
}

template <class T>
void top_k(const Call& call) {
  const int64_t axis = call.attributes().integer("axis");
  const bool largest = call.attributes().flag("largest");
  const AroundAxis layout(call.output().dims(), axis);
  std::vector<T> values(call.output().size());
  Ints positions(values.size());
  for_each_line<T>(call.input(0), axis, [&](const auto& line, int64_t outer, int64_t inner) {
    const Ints order = sorted_positions(std::ssize(line), [&](int64_t a, int64_t b) {
      return arithmetic::kPrecedes(line[largest ? b : a], line[largest ? a : b]);
    });
    for (int64_t i = 0; i < layout.size; ++i) {
      values[layout.offset(outer, i, inner)] = line[order[i]];
      positions[layout.offset(outer, i, inner)] = order[i];
    }
  });
  narrow(values, call.output(0));
  if (call.has_output(1)) {
    narrow(positions, call.output(1));
  }
}

void top_k_kernel(const Call& call) {
  visit_wide(call.input(0).dtype(), [&]<class T>(T) { top_k<T>(call); });
}

Ints nonzero_offsets(const Tensor& tensor) {
  const std::vector<double> values = widen<double>(tensor);
  Ints offsets;
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    if (values[i] != 0) {
      offsets.push_back(i);
    }
  }
  return offsets;
}

void nonzero_kernel(const Call& call) {
  const Tensor& input = call.input(0);
  const Ints offsets = nonzero_offsets(input);
  const Ints strides = strides_of(input.dims());
  Ints coordinates;
  for (int64_t axis = 0; axis < input.rank(); ++axis) {
    for (const int64_t offset : offsets) {
      coordinates.push_back(offset / strides[axis] % input.dim(axis));
    }
  }
  narrow(coordinates, call.allocate_output(0, {input.rank(), std::ssize(offsets)}));
}

/// The shape of `count` slices along the `axis` attribute; without one, of that many elements.
Shape selection_shape(const Inference& node, const Dim& count) {
  if (!node.attributes().has("axis")) {
    return {count};
  }
  Shape shape = node.shape(0);
  shape[normalize_axis(node.attributes().integer("axis"), node.rank(0))] = count;
  return shape;
}

/// The input as slices along the `axis` attribute; without one, as single elements.
struct Slices {
  explicit Slices(const Call& call) : tensor(call.input(0)) {
    if (call.attributes().has("axis")) {
      axis = normalize_axis(call.attributes().integer("axis"), tensor.rank());
    } else {
      tensor = tensor.reshaped({tensor.size()});
    }
  }

  void select_as_output(const Call& call, const Ints& positions) const {
    Ints dims = tensor.dims();
    dims[axis] = std::ssize(positions);
    take_into(tensor, axis, positions, call.allocate_output(0, dims));
  }

  Tensor tensor;
  int64_t axis = 0;
};

void compress_shapes(Inference& node) {
  require_rank(node, 1, 1);
  node.set_shape(0, selection_shape(node, Dim::unknown()));
}

void compress_kernel(const Call& call) {
  Slices(call).select_as_output(call, nonzero_offsets(call.input(1)));
}

void unique_types(Inference& node) {
  for (size_t index = 1; index < node.output_count(); ++index) {
    node.set_dtype(index, DType::kInt64);
  }
}

void unique_shapes(Inference& node) {
  const Shape& input = node.shape(0);
  const Attributes& attributes = node.attributes();
  const Dim count = Dim::unknown();
  node.set_shape(0, selection_shape(node, count));
  node.set_shape(1, {count});
  node.set_shape(
      2, {attributes.has("axis") ? input[normalize_axis(attributes.integer("axis"), node.rank(0))]
                                 : product(input)});
  node.set_shape(3, {count});
}

/// The lexicographic order of the slices.
template <class T>
IndexOrder order_of(const Slices& slices) {
  Ints axes = iota(0, slices.tensor.rank());
  std::rotate(axes.begin(), axes.begin() + slices.axis, axes.begin() + slices.axis + 1);
  const Tensor rows = transposed(slices.tensor, axes);
  const int64_t length = AroundAxis(rows.dims(), 0).inner;
  return [values = widen<T>(rows), length](int64_t a, int64_t b) {
    const T* left = values.data() + a * length;
    const T* right = values.data() + b * length;
    return std::lexicographical_compare(left, left + length, right, right + length,
                                        arithmetic::kPrecedes);
  };
}

/// The positions of equal slices, in increasing order within each group.
std::vector<Ints> group_equal(const Slices& slices) {
  IndexOrder before;
  visit_wide(slices.tensor.dtype(), [&]<class T>(T) { before = order_of<T>(slices); });
  std::vector<Ints> groups;
  for (const int64_t position : sorted_positions(slices.tensor.dim(slices.axis), before)) {
    if (groups.empty() || before(groups.back().front(), position)) {
      groups.emplace_back();
    }
    groups.back().push_back(position);
  }
  return groups;
}

void unique_kernel(const Call& call) {
  const Slices slices(call);
  const std::vector<Ints> groups = group_equal(slices);
  const bool by_value = call.attributes().flag("sorted");
  const Ints order = sorted_positions(std::ssize(groups), [&](int64_t a, int64_t b) {
    return by_value ? a < b : groups[a].front() < groups[b].front();
  });
  Ints firsts;
  Ints inverse(slices.tensor.dim(slices.axis));
  Ints counts;
  for (const int64_t group : order) {
    for (const int64_t position : groups[group]) {
      inverse[position] = std::ssize(firsts);
    }
    firsts.push_back(groups[group].front());
    counts.push_back(std::ssize(groups[group]));
  }
  slices.select_as_output(call, firsts);
  const Ints* lists[] = {&firsts, &inverse, &counts};
  for (size_t index = 1; index < call.output_count(); ++index) {
    const Ints& list = *lists[index - 1];
    narrow(list, call.allocate_output(index, {std::ssize(list)}));
  }
}

}  // namespace

void add_search_operators(OperatorSet& operators) {
  operators.add(arg_operator("ArgMax", true));
  operators.add(arg_operator("ArgMin", false));
  operators.add({
      .name = "TopK",
      .inputs = {2},
      .outputs = {1, 2},
      .attributes = {{"axis", int64_t{-1}}, {"largest", int64_t{1}}, {"sorted", int64_t{1}}},
      .shape_operands = {1},
      .types = top_k_types,
      .shapes = top_k_shapes,
      .kernel = top_k_kernel,
  });
  operators.add({
      .name = "NonZero",
      .traits = kDataDependent,
      .types = same_types(Types::kAny, DType::kInt64),
      .shapes =
          [](Inference& node) {
            node.set_shape(0, {node.rank(0), Dim::unknown()});
          },
      .kernel = nonzero_kernel,
  });
  operators.add({
      .name = "Compress",
      .inputs = {2},
      .attributes = {optional_attribute<int64_t>("axis")},
      .traits = kDataDependent,
      .types = [](Inference& node) { require_type(node, 1, Types::kBool); },
      .shapes = compress_shapes,
      .kernel = compress_kernel,
  });
  operators.add({
      .name = "Unique",
      .outputs = {1, 4},
      .attributes = {optional_attribute<int64_t>("axis"), {"sorted", int64_t{1}}},
      .traits = kDataDependent,
      .types = unique_types,
      .shapes = unique_shapes,
      .kernel = unique_kernel,
  });
}

}  // namespace tenon

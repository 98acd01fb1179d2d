// Reading and writing at indices that a tensor gives. Every index is checked as it is used.
#include "ops/basic/operators.hpp"
#include "ops/basic/tracking.hpp"
#include "ops/support/arithmetic.hpp"
#include "ops/support/indexing.hpp"
#include "ops/support/movement.hpp"

namespace tenon {
namespace {

/// The parts of the data that the indices select, in order.
struct Runs {
  Ints offsets;
  int64_t length = 1;
};

void gather_runs(const Call& call, const Runs& runs) {
  int64_t written = 0;
  for (const int64_t offset : runs.offsets) {
    copy_elements(call.input(0), offset, call.output(), written, runs.length);
    written += runs.length;
  }
}

void overwrite_runs(const Call& call, const Tensor& updates, const Runs& runs) {
  copy_input(call);
  int64_t read = 0;
  for (const int64_t offset : runs.offsets) {
    copy_elements(updates, read, call.output(), offset, runs.length);
    read += runs.length;
  }
}

template <class T>
void reduce_into_runs(const Call& call, const Runs& runs, std::string_view reduction) {
  T (*combine)(T, T) = arithmetic::kAdd;
  if (reduction == "mul") {
    combine = arithmetic::kMultiply;
  } else if (reduction == "max") {
    combine = arithmetic::kMax;
  } else if (reduction == "min") {
    combine = arithmetic::kMin;
  }
  std::vector<T> values = widen<T>(call.input(0));
  const std::vector<T> updates = widen<T>(call.input(2));
  auto update = updates.begin();
  for (const int64_t offset : runs.offsets) {
    for (int64_t i = offset; i < offset + runs.length; ++i) {
      values[i] = combine(values[i], *update++);
    }
  }
  narrow(values, call.output());
}

void scatter_runs(const Call& call, const Runs& runs) {
  const std::string& reduction = call.attributes().text("reduction");
  if (reduction == "none") {
    overwrite_runs(call, call.input(2), runs);
  } else {
    visit_wide(call.output().dtype(),
               [&]<class T>(T) { reduce_into_runs<T>(call, runs, reduction); });
  }
}

void scatter_types(Inference& node) {
  require_type(node, 1, Types::kIndex);
  require_same_type(node, {0, 2});
}

/// A scatter's updates have the shape that the matching gather would give.
void set_scatter_shape(Inference& node, const std::optional<Shape>& gathered) {
  if (gathered) {
    require_rank(node, 2, std::ssize(*gathered));
    for (size_t axis = 0; axis < gathered->size(); ++axis) {
      unify(node.shape(2)[axis], (*gathered)[axis], "the size of the updates and of the selection");
    }
  }
  node.set_shape(0, node.shape(0));
}

void gather_shapes(Inference& node) {
  Shape shape = node.shape(0);
  const int64_t axis = normalize_axis(node.attributes().integer("axis"), node.rank(0));
  shape.insert(shape.erase(shape.begin() + axis), node.shape(1).begin(), node.shape(1).end());
  node.set_shape(0, std::move(shape));
}

void gather_kernel(const Call& call) {
  take_into(call.input(0), call.attributes().integer("axis"), call.input(1).integers(),
            call.output());
}

Shape gathered_elements_shape(const Inference& node) {
  require_rank(node, 1, node.rank(0));
  const int64_t indexed = normalize_axis(node.attributes().integer("axis"), node.rank(0));
  for (int64_t axis = 0; axis < node.rank(0); ++axis) {
    if (axis != indexed) {
      require_at_most(node.shape(1)[axis], node.shape(0)[axis], "a size of the indices");
    }
  }
  return node.shape(1);
}

Runs element_runs(const Call& call) {
  const Tensor& data = call.input(0);
  const int64_t axis = normalize_axis(call.attributes().integer("axis"), data.rank());
  Ints strides = strides_of(data.dims());
  const int64_t step = std::exchange(strides[axis], 0);
  Ints offsets = call.input(1).integers();
  auto offset = offsets.begin();
  for_each_index(call.input(1).dims(), [&](const Ints& index) {
    *offset = offset_of(index, strides) + normalize_index(*offset, data.dim(axis)) * step;
    ++offset;
  });
  return {std::move(offsets)};
}

/// Empty while the length of an index tuple is unknown.
std::optional<Shape> gathered_nd_shape(const Inference& node, int64_t batch_rank) {
  const Shape& data = node.shape(0);
  Shape shape = node.shape(1);
  require(batch_rank >= 0, "batch_dims is {}, but cannot be negative", batch_rank);
  require(batch_rank < node.rank(0) && batch_rank < node.rank(1),
          "the data and the indices must have rank above {}", batch_rank);
  for (int64_t axis = 0; axis < batch_rank; ++axis) {
    shape[axis] = unify(shape[axis], data[axis], "a batch size of the indices and of the data");
  }
  const Dim tuple = shape.back();
  if (!tuple.is_constant()) {
    return std::nullopt;
  }
  require_at_most(tuple, node.rank(0) - batch_rank, "the length of an index tuple");
  shape.pop_back();
  shape.insert(shape.end(), data.begin() + batch_rank + tuple.value(), data.end());
  return shape;
}

void gather_nd_shapes(Inference& node) {
  if (auto shape = gathered_nd_shape(node, node.attributes().integer("batch_dims"))) {
    node.set_shape(0, std::move(*shape));
  }
}

Runs tuple_runs(const Call& call, int64_t batch_rank) {
  const std::span<const int64_t> dims = call.input(0).dims();
  const std::span<const int64_t> index_dims = call.input(1).dims();
  const int64_t tuple_end = batch_rank + index_dims.back();
  const Ints strides = strides_of(dims);
  const Ints indices = call.input(1).integers();
  Runs runs{.length = element_count(dims.subspan(tuple_end))};
  auto next = indices.begin();
  for_each_index(index_dims.first(index_dims.size() - 1), [&](const Ints& position) {
    int64_t offset = offset_of(std::span(position).first(batch_rank), strides);
    for (int64_t axis = batch_rank; axis < tuple_end; ++axis) {
      offset += normalize_index(*next++, dims[axis]) * strides[axis];
    }
    runs.offsets.push_back(offset);
  });
  return runs;
}

void gather_nd_kernel(const Call& call) {
  gather_runs(call, tuple_runs(call, call.attributes().integer("batch_dims")));
}

void tensor_scatter_types(Inference& node) {
  require_same_type(node, {0, 1});
  require_type(node, 2, Types::kIndex);
}

void tensor_scatter_shapes(Inference& node) {
  const Shape& cache = node.shape(0);
  const int64_t time_axis = normalize_axis(node.attributes().integer("axis"), node.rank(0));
  require(time_axis != 0, "axis cannot be the batch axis");
  require_rank(node, 1, node.rank(0));
  for (int64_t axis = 0; axis < node.rank(0); ++axis) {
    if (axis == time_axis) {
      require_at_most(node.shape(1)[axis], cache[axis], "the length of the update");
    } else {
      unify(node.shape(1)[axis], cache[axis], "the size of the update and of the cache");
    }
  }
  if (node.has_input(2)) {
    require_rank(node, 2, 1);
    unify(node.shape(2)[0], cache[0], "the number of write indices and the batch size");
  }
  node.set_shape(0, cache);
}

void tensor_scatter_kernel(const Call& call) {
  const int64_t axis = call.attributes().integer("axis");
  const bool circular = call.attributes().text("mode") == "circular";
  const AroundAxis cache(call.input(0).dims(), axis);
  const int64_t length = call.input(1).dim(axis);
  const int64_t batch = call.input(0).dim(0);
  const Ints starts = call.has_input(2) ? call.input(2).integers() : Ints(batch, 0);
  Runs runs{.length = cache.inner};
  for (int64_t outer = 0; outer < cache.outer; ++outer) {
    const int64_t start = starts[outer / (cache.outer / batch)];
    if (start < 0 || (!circular && start > cache.size - length)) {
      fail(TENON_ERROR_INVALID_ARGUMENT, "{} steps from index {} on do not fit a cache of {}",
           length, start, cache.size);
    }
    for (int64_t step = 0; step < length; ++step) {
      runs.offsets.push_back(cache.offset(outer, (start % cache.size + step) % cache.size, 0));
    }
  }
  overwrite_runs(call, call.input(1), runs);
}

}  // namespace

void add_gather_operators(OperatorSet& operators) {
  const AttributeSpec axis{"axis", int64_t{0}};
  const AttributeSpec reduction{
      "reduction", std::string("none"), {"none", "add", "mul", "max", "min"}};
  operators.add({
      .name = "Gather",
      .inputs = {2},
      .attributes = {axis},
      .types = data_and_indices(),
      .shapes = gather_shapes,
      .elements = track_movement(gather_kernel),
      .kernel = gather_kernel,
  });
  operators.add({
      .name = "GatherElements",
      .inputs = {2},
      .attributes = {axis},
      .types = data_and_indices(),
      .shapes = [](Inference& node) { node.set_shape(0, gathered_elements_shape(node)); },
      .kernel = [](const Call& call) { gather_runs(call, element_runs(call)); },
  });
  operators.add({
      .name = "GatherND",
      .inputs = {2},
      .attributes = {{"batch_dims", int64_t{0}}},
      .types = data_and_indices(),
      .shapes = gather_nd_shapes,
      .kernel = gather_nd_kernel,
  });
  operators.add({
      .name = "ScatterElements",
      .inputs = {3},
      .attributes = {axis, reduction},
      .types = scatter_types,
      .shapes = [](Inference& node) { set_scatter_shape(node, gathered_elements_shape(node)); },
      .kernel = [](const Call& call) { scatter_runs(call, element_runs(call)); },
  });
  operators.add({
      .name = "ScatterND",
      .inputs = {3},
      .attributes = {reduction},
      .types = scatter_types,
      .shapes = [](Inference& node) { set_scatter_shape(node, gathered_nd_shape(node, 0)); },
      .kernel = [](const Call& call) { scatter_runs(call, tuple_runs(call, 0)); },
  });
  operators.add({
      .name = "TensorScatter",
      .inputs = {2, 3},
      .attributes = {{"axis", int64_t{-2}},
                     {"mode", std::string("linear"), {"linear", "circular"}}},
      .types = tensor_scatter_types,
      .shapes = tensor_scatter_shapes,
      .kernel = tensor_scatter_kernel,
  });
}

}  // namespace tenon

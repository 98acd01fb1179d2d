// Operators that follow or find indices. One step checks the indices and turns them into positions,
// so that the next can copy on all threads without failing.
#include "cpu/ops/gather.hpp"

#include <cstring>
#include <string>

#include "cpu/kernels/types.hpp"
#include "cpu/ops/encoded_weights.hpp"
#include "cpu/ops/shape_operands.hpp"

namespace tenon::cpu {
namespace {

/// With kBytes, the copy of a single element compiles to a load and a store.
template <int64_t kBytes>
void copy_picked(const std::byte* from, const int64_t* picks, int64_t count, int64_t slice_bytes,
                 std::byte* to) {
  const int64_t bytes = kBytes != 0 ? kBytes : slice_bytes;
  for (int64_t index = 0; index < count; ++index) {
    std::memcpy(to + index * bytes, from + picks[index] * bytes, bytes);
  }
}

[[noreturn]] void reject_index(Node node, int64_t index, int64_t size) {
  const std::string name = node.name().empty() ? "" : " '" + std::string(node.name()) + "'";
  throw Error(TENON_ERROR_INVALID_ARGUMENT,
              std::string(node.op()) + name + ": index " + std::to_string(index) +
                  " is out of range for an axis of size " + std::to_string(size));
}

int64_t checked_index(Node node, int64_t index, int64_t size) {
  if (index < -size || index >= size) {
    reject_index(node, index, size);
  }
  return index < 0 ? index + size : index;
}

void advance_index(Dims& index, const Dims& dims) {
  for (int axis = dims.size() - 1; axis >= 0 && ++index[axis] == dims[axis]; --axis) {
    index[axis] = 0;
  }
}

/// The node's indices are `count` tuples into axes of the given sizes. Returns their row-major
/// positions, with each of `batches` equal parts pointing into a block of its own.
Tensor positions_of_tuples(Binder& binder, Node node, const Dims& sizes, int64_t count,
                           int64_t batches = 1) {
  const Tensor indices = binder.plain(node.input(1));
  const Tensor positions = binder.temporary(DType::kInt64, {count});
  binder.step("check_indices", 0,
              [=, dtype = indices.dtype, from = indices.address,
               to = positions.address](const Frame& frame) {
                const std::byte* elements = frame.data<std::byte>(from);
                int64_t* next = frame.data<int64_t>(to);
                int64_t read = 0;
                for (int64_t batch = 0; batch < batches; ++batch) {
                  for (const int64_t* last = next + count / batches; next != last; ++next) {
                    *next = batch;
                    for (const int64_t size : sizes) {
                      const int64_t index = IntegerList::read_integer(elements, dtype, read++);
                      *next = *next * size + checked_index(node, index, size);
                    }
                  }
                }
              });
  return positions;
}

/// Nothing, unless the node picks rows of a table that stays encoded.
Kernel compile_embedding(Compiler& compiler, Node node) {
  const int64_t axis = node.integer("axis");
  const std::optional<EncodedMatrix> table =
      axis == 0 || axis == -2 ? keep_encoded(compiler, node.input(0), 0) : std::nullopt;
  if (!table) {
    return nullptr;
  }
  return [node, table = *table](Binder& binder) {
    const int64_t count = binder.dims(node.input(1)).product();
    const Tensor picks = positions_of_tuples(binder, node, {table.columns}, count);
    gather_encoded(binder, table, picks, binder.output(node.output()));
  };
}

Kernel compile_gather(Compiler& compiler, Node node) {
  if (Kernel embedding = compile_embedding(compiler, node)) {
    return embedding;
  }
  return [node, fixed = constant_integer(node.input(1))](Binder& binder) {
    const Dims dims = binder.dims(node.input(0));
    const int axis = axis_index(node.integer("axis"), dims.size());
    if (fixed) {
      const int64_t index = checked_index(node, *fixed, dims[axis]);
      const Tensor slice = binder.input(node.input(0)).sliced(axis, index, 1);
      return binder.alias(node.output(), *slice.reshaped(binder.dims(node.output())));
    }
    const int64_t count = binder.dims(node.input(1)).product();
    const Tensor picks = positions_of_tuples(binder, node, {dims[axis]}, count);
    const LineLayout layout{dims.product(0, axis), dims[axis], dims.product(axis + 1, dims.size())};
    gather_slices(binder, binder.plain(node.input(0)), layout, picks, binder.output(node.output()));
  };
}

Kernel compile_gather_elements(Compiler& /*compiler*/, Node node) {
  return [node](Binder& binder) {
    const Tensor data = binder.dense(node.input(0));
    const Tensor indices = binder.plain(node.input(1));
    const int axis = axis_index(node.integer("axis"), data.rank());
    const Tensor picks = binder.temporary(DType::kInt64, {indices.size()});
    binder.step("check_indices", 0, [=, to = picks.address](const Frame& frame) {
      Dims place = Dims::filled(indices.rank(), 0);
      const std::byte* elements = frame.data<std::byte>(indices);
      for (int64_t at = 0, count = indices.size(); at < count; ++at) {
        const int64_t index = IntegerList::read_integer(elements, indices.dtype, at);
        int64_t position = checked_index(node, index, data.dims[axis]) * data.strides[axis];
        for (int other = 0; other < place.size(); ++other) {
          position += other == axis ? 0 : place[other] * data.strides[other];
        }
        frame.data<int64_t>(to)[at] = position;
        advance_index(place, indices.dims);
      }
    });
    gather_slices(binder, data, {.length = data.size()}, picks, binder.output(node.output()));
  };
}

/// The slices that GatherND and ScatterND address.
struct TupleSlices {
  LineLayout layout;
  Tensor positions;

  TupleSlices(Binder& binder, Node node, int batch_axes) {
    const Dims dims = binder.dims(node.input(0));
    const Dims indices = binder.dims(node.input(1));
    const int end = batch_axes + static_cast<int>(indices[-1]);
    layout = {1, dims.product(0, end), dims.product(end, dims.size())};
    positions =
        positions_of_tuples(binder, node, std::span(dims.begin() + batch_axes, dims.begin() + end),
                            indices.product(0, indices.size() - 1), indices.product(0, batch_axes));
  }
};

Kernel compile_gather_tuples(Compiler& /*compiler*/, Node node) {
  return [node](Binder& binder) {
    const TupleSlices slices(binder, node, static_cast<int>(node.integer("batch_dims")));
    gather_slices(binder, binder.plain(node.input(0)), slices.layout, slices.positions,
                  binder.output(node.output()));
  };
}

Refusal claim_scatter(Node node) {
  return node.text("reduction") != "none" ? "no kernel for a reduction" : claim_whole_bytes(node);
}

Kernel compile_scatter_tuples(Compiler& /*compiler*/, Node node) {
  return [node](Binder& binder) {
    const TupleSlices slices(binder, node, 0);
    const Tensor data = binder.input(node.input(0));
    const Address updates = binder.plain(node.input(2)).address;
    const bool in_place = data.is_plain() && updates.buffer != data.address.buffer &&
                          binder.can_overwrite(node.output(), data);
    const Tensor result =
        in_place ? binder.output_over(node.output(), data) : binder.output(node.output());
    if (!in_place) {
      binder.copy(data, result);
    }
    const int64_t bytes = slices.layout.inner * data.element_bytes();
    binder.step("scatter", 0, [=, to = result.address](const Frame& frame) {
      const int64_t* positions = frame.data<int64_t>(slices.positions);
      for (int64_t index = 0; index < slices.positions.dims[0]; ++index) {
        std::memcpy(frame.data<std::byte>(to) + positions[index] * bytes,
                    frame.data<std::byte>(updates) + index * bytes, bytes);
      }
    });
  };
}

template <class T>
void list_nonzero(const Frame& frame, const Tensor& x, size_t output) {
  const std::span<const T> elements(frame.data<T>(x), x.size());
  const int64_t count = x.size() - std::count(elements.begin(), elements.end(), T{0});
  const std::array<int64_t, 2> dims{x.rank(), count};
  auto* next = static_cast<int64_t*>(frame.run().allocate_output(output, dims).data());
  Dims place = Dims::filled(x.rank(), 0);
  for (const T element : elements) {
    if (element != T{0} && !place.empty()) {
      for (int axis = 0; axis < place.size(); ++axis) {
        next[axis * count] = place[axis];
      }
      ++next;
    }
    advance_index(place, x.dims);
  }
}

Refusal claim_nonzero(Node node) {
  using enum DType;
  return claim_type(node.input(0), {kFloat32, kBool, kUint8, kInt32, kInt64});
}

Kernel compile_nonzero(Compiler& /*compiler*/, Node node) {
  return [node](Binder& binder) {
    const Tensor x = binder.plain(node.input(0));
    const size_t output = binder.output_index(node.output());
    const DType stored = x.dtype == DType::kBool ? DType::kUint8 : x.dtype;
    const auto list = with_type<float, uint8_t, int32_t, int64_t>(
        stored, [](auto type) { return list_nonzero<decltype(type)>; });
    binder.step("nonzero", 0, [=](const Frame& frame) { list(frame, x, output); });
  };
}

const Family kGathers{
    {"Gather", claim_whole_bytes, compile_gather},
    {"GatherElements", claim_whole_bytes, compile_gather_elements},
    {"GatherND", claim_whole_bytes, compile_gather_tuples},
    {"NonZero", claim_nonzero, compile_nonzero},
    {"ScatterND", claim_scatter, compile_scatter_tuples},
};

}  // namespace

void gather_slices(Binder& binder, const Tensor& from, LineLayout layout, const Tensor& picks,
                   const Tensor& to) {
  const int64_t count = picks.size();
  const int64_t bytes = layout.inner * from.element_bytes();
  const auto fixed_copy =
      with_bits_of_width(bytes, [](auto bits) { return copy_picked<sizeof(bits)>; });
  const auto copy = fixed_copy != nullptr ? fixed_copy : copy_picked<0>;
  const Address x = from.address;
  const Address y = to.address;
  binder.step("gather", 0, [=, table = picks.address](const Frame& frame) {
    layout.parallel_slices(frame, count, [&](int64_t outer, int64_t first, int64_t run) {
      copy(frame.data<std::byte>(x) + outer * layout.length * bytes,
           frame.data<int64_t>(table) + first, run, bytes,
           frame.data<std::byte>(y) + (outer * count + first) * bytes);
    });
  });
}

}  // namespace tenon::cpu

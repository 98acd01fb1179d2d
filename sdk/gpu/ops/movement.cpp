// Operators that move elements of any type. Each is a view, or a few strided copies.
#include <algorithm>

#include "gpu/binder.hpp"

namespace tenon::gpu {
namespace {

using Bind = void (*)(Binder&, Node);

/// These need no kernel of their own.
template <Bind bind>
Lowering at_bind(Compiler& /*compiler*/, Node node) {
  return [node](Binder& binder) { bind(binder, node); };
}

void bind_reshape(Binder& binder, Node node) {
  const Dims dims = binder.dims(node.output());
  std::optional<Tensor> view = binder.input(node.input(0)).reshaped(dims);
  if (!view) {
    view = binder.plain(node.input(0)).reshaped(dims);
  }
  view->dtype = node.output().dtype();
  binder.alias(node.output(), *view);
}

Refusal claim_bit_cast(Node node) {
  return claim_types(node, [](DType dtype) { return dtype != DType::kBool; });
}

void bind_transpose(Binder& binder, Node node) {
  const Tensor x = binder.input(node.input(0));
  const std::span<const int64_t> given = node.integers("perm");
  const Order plain = plain_order(x.rank());
  binder.alias(node.output(), x.permuted(given.empty() ? Order(plain.rbegin(), plain.rend())
                                                       : Order(given.begin(), given.end())));
}

void bind_expand(Binder& binder, Node node) {
  binder.alias(node.output(), binder.input(node.input(0)).broadcast_to(binder.dims(node.output())));
}

void bind_slice(Binder& binder, Node node) {
  Tensor x = binder.input(node.input(0));
  const Dims counts = binder.dims(node.output());
  const Dims starts = binder.integers(node.input(1));
  Dims axes = binder.integers(node.input(3));
  Dims steps = binder.integers(node.input(4));
  axes = axes.empty() ? plain_order(x.rank()) : axes;
  steps.resize(starts.size(), 1);
  for (size_t index = 0; index < starts.size(); ++index) {
    const int axis = axis_index(axes[index], x.rank());
    const int64_t size = x.dims[axis];
    const int64_t start = std::clamp(starts[index], -size, size - 1);
    x = x.sliced(axis, start < 0 ? start + size : start, counts[axis], steps[index]);
  }
  binder.alias(node.output(), x);
}

void bind_split(Binder& binder, Node node) {
  const Tensor x = binder.input(node.input(0));
  const int axis = axis_index(node.integer("axis"), x.rank());
  int64_t done = 0;
  for (const Operand part : outputs_of(node)) {
    const int64_t count = binder.dims(part)[axis];
    binder.alias(part, x.sliced(axis, done, count));
    done += count;
  }
}

void bind_concat(Binder& binder, Node node) {
  std::vector<Tensor> parts;
  for (const Operand input : data_inputs(node)) {
    parts.push_back(binder.input(input));
  }
  std::erase_if(parts, [](const Tensor& part) { return part.size() == 0; });
  if (parts.size() == 1 && parts.front().halved == binder.is_halved(node.output())) {
    return binder.alias(node.output(), parts.front());
  }
  const Tensor y = binder.output_like(node.output(), parts.front());
  const int axis = axis_index(node.integer("axis"), y.rank());
  int64_t done = 0;
  for (const Tensor& part : parts) {
    binder.copy(part, y.sliced(axis, done, part.dims[axis]));
    done += part.dims[axis];
  }
}

void bind_tile(Binder& binder, Node node) {
  Tensor x = binder.input(node.input(0));
  const Tensor y = binder.output_like(node.output(), x);
  for (int axis = y.rank() - 1; axis >= 0; --axis) {
    x = x.with_axis(axis, y.dims[axis] / x.dims[axis]);
  }
  binder.copy(x, *y.reshaped(x.dims));
}

const Family kMovements{
    {"BitCast", claim_bit_cast, at_bind<bind_reshape>},
    {"Concat", claim_any_type, at_bind<bind_concat>, Halves::kSelects},
    {"Expand", claim_any_type, at_bind<bind_expand>, Halves::kViews},
    {"Flatten", claim_any_type, at_bind<bind_reshape>, Halves::kViews},
    {"Identity", claim_any_type, at_bind<bind_reshape>, Halves::kViews},
    {"Reshape", claim_any_type, at_bind<bind_reshape>, Halves::kViews},
    {"Slice", claim_any_type, at_bind<bind_slice>, Halves::kViews},
    {"Split", claim_any_type, at_bind<bind_split>, Halves::kViews},
    {"Squeeze", claim_any_type, at_bind<bind_reshape>, Halves::kViews},
    {"Tile", claim_any_type, at_bind<bind_tile>, Halves::kSelects},
    {"Transpose", claim_any_type, at_bind<bind_transpose>, Halves::kViews},
    {"Unsqueeze", claim_any_type, at_bind<bind_reshape>, Halves::kViews},
};

}  // namespace
}  // namespace tenon::gpu

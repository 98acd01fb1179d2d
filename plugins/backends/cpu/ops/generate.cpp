// Operators whose results follow from positions: fills, ranges and triangles.
#include "cpu/ops/generate.hpp"

#include <cstring>
#include <type_traits>

#include "cpu/kernels/types.hpp"
#include "cpu/ops/shape_operands.hpp"

namespace tenon::cpu {

Tensor scalar_of_bits(Binder& binder, DType dtype, uint64_t bits) {
  const Tensor scalar = binder.temporary(dtype, {});
  binder.step("fill", 0,
              [bits, to = scalar.address, bytes = byte_count(dtype, 1)](const Frame& frame) {
                std::memcpy(frame.data<std::byte>(to), &bits, bytes);
              });
  return scalar;
}

namespace {

Kernel compile_constant_of_shape(Compiler& /*compiler*/, Node node) {
  uint64_t bits = 0;
  if (node.has("value")) {
    std::memcpy(&bits, node.tensor("value").data(), byte_count(node.output().dtype(), 1));
  }
  return [output = node.output(), bits](Binder& binder) {
    const Tensor scalar = scalar_of_bits(binder, output.dtype(), bits);
    binder.alias(output, scalar.broadcast_to(binder.dims(output)));
  };
}

template <class T>
void bind_range(Binder& binder, Node node) {
  // Integers are unsigned, because the product may overflow where the sum does not.
  using Wide = std::conditional_t<std::is_floating_point_v<T>, double, uint64_t>;
  const auto start = static_cast<Wide>(binder.elements(node.input(0)).elements<T>().front());
  const auto delta = static_cast<Wide>(binder.elements(node.input(2)).elements<T>().front());
  const Tensor range = binder.output(node.output());
  binder.step("range", 0, [=, count = range.size(), y = range.address](const Frame& frame) {
    T* to = frame.data<T>(y);
    for (int64_t index = 0; index < count; ++index) {
      to[index] = static_cast<T>(start + static_cast<Wide>(index) * delta);
    }
  });
}

Refusal claim_range(Node node) {
  return claim_type(node.output(), {DType::kFloat32, DType::kInt32, DType::kInt64});
}

Kernel compile_range(Compiler& /*compiler*/, Node node) {
  const auto bind = with_type<float, int32_t, int64_t>(
      node.output().dtype(), [](auto type) { return bind_range<decltype(type)>; });
  return [node, bind](Binder& binder) { bind(binder, node); };
}

Kernel compile_triangle(Compiler& /*compiler*/, Node node) {
  return [node, upper = node.integer("upper") != 0](Binder& binder) {
    const Tensor y = binder.output(node.output());
    binder.copy(binder.input(node.input(0)), y);
    const bool is_shifted = node.input(1) && binder.dims(node.input(1)).product() > 0;
    const Tensor shift = is_shifted ? binder.input(node.input(1)) : Tensor();
    binder.step("triangle", 0, [=](const Frame& frame) {
      const int64_t rows = y.dims[-2];
      const int64_t columns = y.dims[-1];
      const int64_t bytes = y.element_bytes();
      const int64_t given =
          is_shifted ? IntegerList::read_integer(frame.data<std::byte>(shift), shift.dtype, 0) : 0;
      const int64_t diagonal = std::clamp(given, -rows, columns);
      frame.parallel(y.size() / columns, columns, [&](int64_t begin, int64_t end, int) {
        for (int64_t row = begin; row < end; ++row) {
          const int64_t edge =
              std::clamp<int64_t>(row % rows + diagonal + (upper ? 0 : 1), 0, columns);
          std::byte* cleared =
              frame.data<std::byte>(y) + (row * columns + (upper ? 0 : edge)) * bytes;
          std::memset(cleared, 0, (upper ? edge : columns - edge) * bytes);
        }
      });
    });
  };
}

const Family kGenerators{
    {"ConstantOfShape", claim_whole_bytes, compile_constant_of_shape},
    {"Range", claim_range, compile_range},
    {"Trilu", claim_whole_bytes, compile_triangle},
};

}  // namespace
}  // namespace tenon::cpu

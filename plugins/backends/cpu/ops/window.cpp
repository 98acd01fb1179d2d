#include "cpu/ops/window.hpp"

#include "support/bounds.hpp"

namespace tenon::cpu {

Refusal claim_window(Node node) {
  int64_t rank = std::ssize(node.integers("kernel_shape")) + 2;
  for_each_operand(node, [&](Operand operand) { rank = std::max<int64_t>(rank, operand.rank()); });
  if (rank != 3 && rank != 4) {
    return "only one or two spatial axes are handled";
  }
  return claim_floats(node);
}

Window window_of_weights(Node node, const Dims& weights) {
  const auto axes = plugin::window_of(node, std::span(weights).subspan(2), 2);
  return {axes[0], axes[1]};
}

Window window_over(Node node, const Dims& input, const Dims& taps, const Dims& output) {
  const auto axes =
      plugin::window_of(node, std::span(taps).last(input.size() - 2), 2, input, output);
  return {axes[0], axes[1]};
}

ImageSizes expected_sizes(Operand image) {
  constexpr int64_t kCommonSide = 32;
  const std::span<const int64_t> typical = image.typical_dims();
  const auto size = [typical](size_t axis, int64_t otherwise) {
    const bool is_known = axis < typical.size() && typical[axis] > 0;
    return is_known ? std::min(typical[axis], kMaxElements) : otherwise;
  };
  return {size(0, 1), size(2, kCommonSide), size(3, kCommonSide)};
}

Tensor as_image(Tensor tensor) {
  if (tensor.rank() == 3) {
    tensor.strides.insert(2, tensor.dims[2] * tensor.strides[2]);
    tensor.dims.insert(2, 1);
  }
  return tensor;
}

Tensor image_input(Binder& binder, Operand operand) {
  return as_image(binder.input(operand, channels_last_order(binder.dims(operand).size())));
}

}  // namespace tenon::cpu

#include "cpu/ops/window.hpp"

namespace tenon::cpu {

WindowAttributes::WindowAttributes(Node node)
    : strides_(node.integers("strides")),
      dilations_(node.integers("dilations")),
      pads_(node.integers("pads")),
      output_padding_(node.integers("output_padding")),
      transposed_(node.is("ConvTranspose")) {
  const std::string_view mode = node.text("auto_pad");
  if (mode == "SAME_UPPER") {
    padding_ = Padding::kMoreAtEnd;
  } else if (mode == "SAME_LOWER" || !node.integers("output_shape").empty()) {
    padding_ = Padding::kMoreAtBegin;
  } else {
    padding_ = mode == "VALID" ? Padding::kNone : Padding::kExplicit;
  }
}

Refusal WindowAttributes::claim(Node node) {
  int64_t rank = std::ssize(node.integers("kernel_shape")) + 2;
  for_each_operand(node, [&](Operand operand) { rank = std::max<int64_t>(rank, operand.rank()); });
  if (rank != 3 && rank != 4) {
    return "only one or two spatial axes are handled";
  }
  return claim_floats(node);
}

Window WindowAttributes::kernel(const Dims& taps, int spatial_rank) const {
  Window window;
  for (int axis = -spatial_rank; axis < 0; ++axis) {
    (axis == -1 ? window.x : window.y) = {.taps = taps[axis],
                                          .stride = strides_.empty() ? 1 : strides_[axis],
                                          .dilation = dilations_.empty() ? 1 : dilations_[axis]};
  }
  return window;
}

Window WindowAttributes::over(const Dims& input, const Dims& taps, const Dims& output) const {
  const int spatial_rank = input.size() - 2;
  Window window = kernel(taps, spatial_rank);
  for (int index = -spatial_rank; index < 0; ++index) {
    WindowAxis& axis = index == -1 ? window.x : window.y;
    axis.input = input[index];
    axis.output = output[index];
    if (padding_ == Padding::kExplicit && !pads_.empty()) {
      axis.pad_begin = pads_[index - spatial_rank];
      axis.pad_end = pads_[index];
    } else if (padding_ == Padding::kMoreAtEnd || padding_ == Padding::kMoreAtBegin) {
      const int64_t positions = transposed_ ? axis.input : axis.output;
      const int64_t pixels = transposed_ ? axis.output : axis.input;
      const int64_t extra = output_padding_.empty() ? 0 : output_padding_[index];
      const int64_t total =
          std::max<int64_t>((positions - 1) * axis.stride + axis.extent() + extra - pixels, 0);
      axis.pad_begin = padding_ == Padding::kMoreAtEnd ? total / 2 : total - total / 2;
      axis.pad_end = total - axis.pad_begin;
    }
  }
  return window;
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

// Changes of element type.
#include <algorithm>

#include "ops/basic/operators.hpp"
#include "ops/basic/tracking.hpp"
#include "ops/support/building.hpp"
#include "tenon/numeric.hpp"

namespace tenon {
namespace {

Rounding rounding_of(const Attributes& attributes) {
  const std::string& mode = attributes.text("round_mode");
  if (mode == "nearest") {
    return Rounding::kNearest;
  }
  return mode == "up" ? Rounding::kUp : Rounding::kDown;
}

/// Only these types heed `saturate` and `round_mode`.
void cast_to_float8(const Call& call) {
  const Tensor& output = call.output();
  const DType dtype = output.dtype();
  const bool saturate = call.attributes().flag("saturate");
  const Rounding rounding = rounding_of(call.attributes());
  int64_t index = 0;
  for (const double value : widen<double>(call.input(0))) {
    const uint32_t code = dtype == DType::kFloat8E8m0 ? encode_e8m0(value, rounding, saturate)
                                                      : small_float(dtype).encode(value, saturate);
    write_bits(dtype, output.data(), index++, code);
  }
}

void cast_kernel(const Call& call) {
  const DType to = call.output().dtype();
  if (to == call.input(0).dtype()) {
    copy_input(call);
  } else if (is_float(to) && bits_of(to) == 8) {
    cast_to_float8(call);
  } else {
    map_wide<std::identity>(call);
  }
}

Tracked tracked_cast(const Inference& node, std::span<const Dim> operands) {
  if (node.output(0).dtype != DType::kBool) {
    return operands[0];
  }
  if (differ(operands[0], 0)) {
    return 1;
  }
  return operands[0] == 0 ? Tracked(0) : std::nullopt;
}

void cast_types(Inference& node) {
  node.set_dtype(0, dtype_attribute(node.attributes(), "to"));
}

void bit_cast_types(Inference& node) {
  cast_types(node);
  const DType to = node.output(0).dtype;
  require(bits_of(node.dtype(0)) == bits_of(to), "{} and {} differ in width",
          name_of(node.dtype(0)), name_of(to));
}

void bit_cast_kernel(const Call& call) {
  const Tensor& output = call.output();
  copy_input(call);
  if (output.dtype() == DType::kBool) {
    // Kernels rely on a bool being 0 or 1.
    for (std::byte& element : std::span(output.data(), output.bytes())) {
      element = std::min(element, std::byte{1});
    }
  }
}

Values decompose_cast_like(Builder& builder, const Node& node) {
  const DType to = node.input(1)->type.dtype;
  if (to == node.input(0)->type.dtype) {
    return {node.input(0)};
  }
  Attributes attributes = node.attributes;
  attributes.set("to", static_cast<int64_t>(to));
  return {builder.add("Cast", {node.input(0)}, std::move(attributes))};
}

}  // namespace

void add_cast_operators(OperatorSet& operators) {
  const AttributeSpec to = required_attribute<int64_t>("to");
  const AttributeSpec saturate{"saturate", int64_t{1}};
  const AttributeSpec round_mode{"round_mode", std::string("up"), {"up", "down", "nearest"}};
  operators.add({
      .name = "Cast",
      .attributes = {to, saturate, round_mode},
      .types = cast_types,
      .elements = track_elementwise(tracked_cast),
      .kernel = cast_kernel,
  });
  operators.add({
      .name = "CastLike",
      .inputs = {2},
      .attributes = {saturate, round_mode},
      .types = [](Inference& node) { node.set_dtype(0, node.dtype(1)); },
      .decompose = decompose_cast_like,
  });
  operators.add({
      .name = "BitCast",
      .attributes = {to},
      .types = bit_cast_types,
      .kernel = bit_cast_kernel,
  });
}

}  // namespace tenon

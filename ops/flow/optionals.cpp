// Optionals. During a run, one that holds something is simply what it holds.
#include "ops/flow/operators.hpp"
#include "ops/support/rules.hpp"

namespace tenon {
namespace {

void infer_optional(Inference& node) {
  const Attributes& attributes = node.attributes();
  Type type = node.has_input(0)
                  ? node.input(0).type
                  : Type{.dtype = dtype_attribute(attributes, "dtype"),
                         .kind = attributes.flag("sequence") ? Kind::kSequence : Kind::kTensor};
  type.optional = true;
  node.set_type(0, std::move(type));
}

void run_optional(ControlCall& call) {
  call.set_output(0, call.has_input(0) ? call.input(0) : Datum());
}

void run_has_element(ControlCall& call) {
  call.set_output(0, Tensor::scalar(call.has_input(0) && call.input(0).kind != Kind::kNone));
}

void infer_get_element(Inference& node) {
  Type type = node.input(0).type;
  type.optional = false;
  node.set_type(0, std::move(type));
}

void run_get_element(ControlCall& call) {
  require(call.input(0).kind != Kind::kNone, "the optional holds nothing");
  call.set_output(0, call.input(0));
}

}  // namespace

void add_optional_operators(OperatorSet& operators) {
  operators.add({
      .name = "Optional",
      .inputs = {0, 1},
      // The importer turns ONNX's `type` attribute into these two.
      .attributes = {optional_attribute<int64_t>("dtype"), {"sequence", 0}},
      .types = infer_optional,
      .control = run_optional,
  });
  operators.add({
      .name = "OptionalHasElement",
      .inputs = {0, 1},
      .types =
          [](Inference& node) {
            node.set_type(0, {DType::kBool, Shape()});
          },
      .control = run_has_element,
  });
  operators.add({
      .name = "OptionalGetElement",
      .types = infer_get_element,
      .control = run_get_element,
  });
}

}  // namespace tenon

#include "core/runtime/plugin_operator.hpp"

#include <algorithm>
#include <array>

#include "core/plan/partition_view.hpp"
#include "core/runtime/from_abi.hpp"
#include "core/runtime/host.hpp"
#include "core/runtime/plugin.hpp"

struct tenon_inference {
  tenon::Inference& inference;
  const tenon::PartitionView& view;
};

namespace tenon {
namespace {

AttributeSpec attribute_spec_from(const tenon_attribute_spec& spec) {
  const tenon_attribute& attribute = *spec.attribute;
  check_size(attribute, attribute.count, "tenon_attribute");
  if (spec.required == 0) {
    return {attribute.name, attribute_from(attribute)};
  }
  const std::array<AttributeValue, TENON_ATTRIBUTE_GRAPH> of_each_type{
      int64_t{0}, 0.0F, std::string(), Ints(), Floats(), Strings(), Tensor()};
  return {attribute.name, of_each_type.at(attribute.type), {}, AttributeSpec::Presence::kRequired};
}

/// The node with its inputs as the rule is to see them, which at bind is not as the graph does.
PartitionView view_for_rule(const Inference& inference) {
  const Node& node = inference.node();
  return {{&node}, {}, {}, {}, [&](const Value& value) -> Fact {
            const auto input = std::find(node.inputs.begin(), node.inputs.end(), &value);
            if (input == node.inputs.end()) {
              return {{value.type.dtype}};
            }
            const Fact& fact = inference.input(input - node.inputs.begin());
            const auto is_this_value = [&](size_t index) { return node.input(index) == &value; };
            const auto& shape_operands = node.op->shape_operands;
            // After load, a weight that only a backend needed has no elements left to open.
            return std::any_of(shape_operands.begin(), shape_operands.end(), is_this_value)
                       ? fact
                       : Fact{fact.type};
          }};
}

void infer_plugin_types(const tenon_operator& table, Inference& inference) {
  std::vector<tenon_dtype> types(table.output_count,
                                 static_cast<tenon_dtype>(inference.output(0).dtype));
  check(table.infer_types(view_for_rule(inference).raw().nodes[0], types.data()));
  for (size_t output = 0; output < types.size(); ++output) {
    inference.set_dtype(output, known_dtype(types[output]));
  }
}

void infer_plugin_shapes(const tenon_operator& table, Inference& inference) {
  for (const size_t input : inference.node().op->shape_operands) {
    if (inference.has_input(input) && !inference.input(input).constant) {
      return;
    }
  }
  const PartitionView view = view_for_rule(inference);
  tenon_inference handle{inference, view};
  check(table.infer_shapes(view.raw().nodes[0], &handle));
}

void run_plugin_kernel(const tenon_operator& table, const Call& call) {
  std::vector<tenon_tensor> inputs(call.input_count());
  for (size_t index = 0; index < inputs.size(); ++index) {
    inputs[index] = call.has_input(index) ? call.input(index).view().raw() : tenon_tensor{};
  }
  std::vector<tenon_tensor> outputs(call.output_count());
  for (size_t index = 0; index < outputs.size(); ++index) {
    outputs[index] = call.output(index).view().raw();
  }
  const PartitionView view({&call.node()}, {}, {});
  check(table.run(view.raw().nodes[0], inputs.data(), outputs.data()));
}

tenon_error* TENON_CALL inference_set_shape(tenon_inference* handle, size_t output, int32_t rank,
                                            const int64_t* dims) {
  return guarded([&] {
    Shape shape;
    for (const int64_t size_or_id : dims_from(rank, dims)) {
      shape.push_back(handle->view.dim_of(size_or_id));
    }
    handle->inference.set_shape(output, std::move(shape));
  });
}

}  // namespace

Operator operator_from_plugin(const std::string& name, const tenon_operator& table) {
  Operator op{name, {table.min_inputs, table.max_inputs}, {table.output_count}};
  for (const tenon_attribute_spec* spec : std::span(table.attributes, table.attribute_count)) {
    op.attributes.push_back(attribute_spec_from(full_sized(*spec)));
  }
  for (size_t input = 0; input < 8 * sizeof(table.shape_operands); ++input) {
    if ((table.shape_operands >> input & 1U) != 0) {
      op.shape_operands.push_back(input);
    }
  }
  if (table.infer_types != nullptr) {
    op.types = [table](Inference& inference) { infer_plugin_types(table, inference); };
  }
  if (table.infer_shapes != nullptr) {
    op.shapes = [table](Inference& inference) { infer_plugin_shapes(table, inference); };
  }
  if (table.run != nullptr) {
    op.kernel = [table](const Call& call) { run_plugin_kernel(table, call); };
  }
  op.backend = text_or_empty(table.backend);
  return op;
}

void add_operator_calls(tenon_host& host) {
  host.inference_set_shape = inference_set_shape;
}

}  // namespace tenon

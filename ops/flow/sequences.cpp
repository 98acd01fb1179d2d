// Sequences of tensors. Items are shared, not copied, and stay on whichever device made them.
#include <algorithm>
#include <numeric>

#include "ops/flow/operators.hpp"
#include "ops/flow/support.hpp"
#include "ops/support/indexing.hpp"
#include "ops/support/rules.hpp"

namespace tenon {
namespace {

/// The item that an input names, or `otherwise` if it is left out. `last` is the highest allowed.
int64_t item_position(ControlCall& call, size_t input, int64_t last, int64_t otherwise) {
  const int64_t length = std::ssize(call.input(0).items);
  const int64_t position =
      call.has_input(input) ? single_integer(call, call.input(input), "the position") : otherwise;
  require(position >= -length && position <= last, "position {} is outside a sequence of {}",
          position, length);
  return position < 0 ? position + length : position;
}

void infer_construct(Inference& node) {
  for (size_t input = 0; input < node.input_count(); ++input) {
    tensor_type(node, input);
    require_same_type(node, {0, input});
  }
  node.set_type(0, sequence_of(node.dtype(0)));
}

void run_construct(ControlCall& call) {
  std::vector<Tensor> items;
  for (size_t input = 0; input < call.input_count(); ++input) {
    items.push_back(call.input(input).tensor);
  }
  call.set_output(0, std::move(items));
}

void infer_insert(Inference& node) {
  tensor_type(node, 1);
  require_same_type(node, {0, 1});
  node.set_type(0, sequence_type(node, 0));
}

void run_insert(ControlCall& call) {
  const int64_t length = std::ssize(call.input(0).items);
  const int64_t position = item_position(call, 2, length, length);
  Datum sequence = call.take_input(0);
  sequence.items_charge.add(Datum::kItemBytes);
  sequence.items.insert(sequence.items.begin() + position, call.input(1).tensor);
  call.set_output(0, std::move(sequence));
}

void run_erase(ControlCall& call) {
  const int64_t position = item_position(call, 1, std::ssize(call.input(0).items) - 1, -1);
  Datum sequence = call.take_input(0);
  sequence.items.erase(sequence.items.begin() + position);
  sequence.items_charge.remove(Datum::kItemBytes);
  call.set_output(0, std::move(sequence));
}

void run_at(ControlCall& call) {
  const std::vector<Tensor>& items = call.input(0).items;
  call.set_output(0, items[item_position(call, 1, std::ssize(items) - 1, 0)]);
}

/// A scalar `split` is the length of every part but the last; a list gives each one's.
Ints part_lengths(const Tensor& split, int64_t total) {
  Ints lengths = split.integers();
  if (split.rank() == 0) {
    const int64_t chunk = lengths.front();
    require(chunk > 0, "cannot split into parts of length {}", chunk);
    check_room_for(total / chunk * Datum::kItemBytes);
    lengths.assign(total / chunk, chunk);
    if (total % chunk != 0) {
      lengths.push_back(total % chunk);
    }
  }
  int64_t left = total;
  for (const int64_t length : lengths) {
    left = length >= 0 && length <= left ? left - length : -1;
  }
  require(left == 0, "lengths {} do not add up to {}", to_string(lengths), total);
  return lengths;
}

void run_split_to_sequence(ControlCall& call) {
  const Tensor whole = call.on_host(call.input(0).tensor);
  const int64_t axis = normalize_axis(call.attributes().integer("axis"), whole.rank());
  const Tensor split =
      call.has_input(1) ? call.on_host(call.input(1).tensor) : Tensor::scalar<int64_t>(1);
  const Ints lengths = part_lengths(split, whole.dim(axis));
  const bool keeps_axis = call.has_input(1) || call.attributes().flag("keepdims");
  std::vector<Tensor> items;
  int64_t start = 0;
  for (const int64_t length : lengths) {
    items.push_back(keeps_axis ? cut_tensor(whole, axis, start, length)
                               : cut_one(whole, axis, start));
    start += length;
  }
  call.set_output(0, std::move(items));
}

void run_concat_from_sequence(ControlCall& call) {
  std::vector<Tensor> parts;
  for (const Tensor& item : call.input(0).items) {
    parts.push_back(call.on_host(item));
  }
  const Attributes& attributes = call.attributes();
  call.set_output(0, join_tensors(parts, attributes.integer("axis"), attributes.flag("new_axis")));
}

void infer_map(Inference& node) {
  sequence_type(node, 0);
  std::vector<Type> inputs;
  for (size_t input = 0; input < node.input_count(); ++input) {
    const bool is_mapped = node.input(input).type.kind == Kind::kSequence;
    inputs.push_back(is_mapped ? Type{sequence_type(node, input).dtype} : tensor_type(node, input));
  }
  const std::vector<Type> results = node.infer_body(0, inputs);
  require(results.size() == node.output_count(), "it has {} outputs, but its body has {}",
          node.output_count(), results.size());
  for (size_t output = 0; output < results.size(); ++output) {
    require(results[output].is_tensor(), "its body must give tensors");
    node.set_type(output, sequence_of(results[output].dtype));
  }
}

void run_map(ControlCall& call) {
  const size_t length = call.input(0).items.size();
  std::vector<std::vector<Tensor>> outputs(call.output_count());
  for (size_t item = 0; item < length; ++item) {
    std::vector<Datum> inputs;
    for (size_t index = 0; index < call.input_count(); ++index) {
      const Datum& input = call.input(index);
      const bool is_mapped = input.kind == Kind::kSequence;
      require(!is_mapped || input.items.size() == length, "its sequences have lengths {} and {}",
              length, input.items.size());
      inputs.emplace_back(is_mapped ? input.items[item] : input.tensor);
    }
    const std::vector<Datum> results = call.run_body(0, std::move(inputs));
    for (size_t output = 0; output < outputs.size(); ++output) {
      outputs[output].push_back(results[output].tensor);
    }
  }
  for (size_t output = 0; output < outputs.size(); ++output) {
    call.set_output(output, std::move(outputs[output]));
  }
}

void infer_empty_sequence(Inference& node) {
  node.set_type(0, sequence_of(dtype_attribute(node.attributes(), "dtype")));
}

void infer_same_sequence(Inference& node) {
  node.set_type(0, sequence_type(node, 0));
}

void infer_tensor_from_sequence(Inference& node) {
  node.set_type(0, {sequence_type(node, 0).dtype});
}

void infer_sequence_length(Inference& node) {
  sequence_type(node, 0);
  node.set_type(0, {DType::kInt64, Shape()});
}

void run_sequence_length(ControlCall& call) {
  call.set_output(0, Tensor::scalar<int64_t>(std::ssize(call.input(0).items)));
}

void infer_split_to_sequence(Inference& node) {
  if (node.has_input(1)) {
    tensor_type(node, 1);
  }
  node.set_type(0, sequence_of(tensor_type(node, 0).dtype));
}

}  // namespace

void add_sequence_operators(OperatorSet& operators) {
  operators.add({
      .name = "SequenceEmpty",
      .inputs = {0},
      .attributes = {{"dtype", int64_t{TENON_FLOAT32}}},
      .types = infer_empty_sequence,
      .control = run_construct,
  });
  operators.add({
      .name = "SequenceConstruct",
      .inputs = {1, Arity::kMany},
      .types = infer_construct,
      .control = run_construct,
  });
  operators.add({
      .name = "SequenceInsert",
      .inputs = {2, 3},
      .types = infer_insert,
      .control = run_insert,
  });
  operators.add({
      .name = "SequenceErase",
      .inputs = {1, 2},
      .types = infer_same_sequence,
      .control = run_erase,
  });
  operators.add({
      .name = "SequenceAt",
      .inputs = {2},
      .types = infer_tensor_from_sequence,
      .control = run_at,
  });
  operators.add({
      .name = "SequenceLength",
      .types = infer_sequence_length,
      .control = run_sequence_length,
  });
  operators.add({
      .name = "SplitToSequence",
      .inputs = {1, 2},
      .attributes = {{"axis", 0}, {"keepdims", 1}},
      .types = infer_split_to_sequence,
      .control = run_split_to_sequence,
  });
  operators.add({
      .name = "ConcatFromSequence",
      .attributes = {required_attribute<int64_t>("axis"), {"new_axis", 0}},
      .types = infer_tensor_from_sequence,
      .control = run_concat_from_sequence,
  });
  operators.add({
      .name = "SequenceMap",
      .inputs = {1, Arity::kMany},
      .outputs = {1, Arity::kMany},
      .bodies = {"body"},
      .types = infer_map,
      .control = run_map,
  });
}

}  // namespace tenon

// If, Loop and Scan.
#include <algorithm>
#include <set>

#include "ops/flow/operators.hpp"
#include "ops/flow/support.hpp"
#include "ops/support/indexing.hpp"
#include "ops/support/rules.hpp"

namespace tenon {
namespace {

/// What holds of a value that may have either type. `generalise` stands in for sizes that differ.
template <class Generalise>
Type either_type(const Type& first, const Type& second, Generalise generalise) {
  if (first.kind != second.kind || first.dtype != second.dtype) {
    fail(TENON_ERROR_INVALID_MODEL, "one value cannot be both {} and {}", to_string(first),
         to_string(second));
  }
  Type type = first;
  type.optional = first.optional || second.optional;
  if (!first.shape || !second.shape || first.shape->size() != second.shape->size()) {
    type.shape.reset();
    return type;
  }
  for (size_t axis = 0; axis < first.shape->size(); ++axis) {
    if ((*first.shape)[axis] != (*second.shape)[axis]) {
      (*type.shape)[axis] = generalise((*first.shape)[axis]);
    }
  }
  return type;
}

Type either_type(const Type& first, const Type& second) {
  return either_type(first, second, [](const Dim& /*dim*/) { return Dim::unknown(); });
}

void require_body_outputs(size_t actual, size_t expected) {
  require(actual == expected, "its body has {} outputs, but must have {}", actual, expected);
}

void infer_if(Inference& node) {
  tensor_type(node, 0);
  require_type(node, 0, Types::kBool);
  const std::vector<Type> then_types = node.infer_body(0, {});
  const std::vector<Type> else_types = node.infer_body(1, {});
  require_body_outputs(then_types.size(), node.output_count());
  require_body_outputs(else_types.size(), node.output_count());
  const std::optional<Ints> condition = node.integers(0);
  for (size_t output = 0; output < node.output_count(); ++output) {
    Type type = either_type(then_types[output], else_types[output]);
    if (condition && condition->size() == 1) {
      type.shape = (condition->front() != 0 ? then_types : else_types)[output].shape;
    }
    node.set_type(output, std::move(type));
  }
}

void run_if(ControlCall& call) {
  const bool condition = single_integer(call, call.input(0), "the condition") != 0;
  std::vector<Datum> results = call.run_body(condition ? 0 : 1, {});
  for (size_t output = 0; output < results.size(); ++output) {
    call.set_output(output, std::move(results[output]));
  }
}

/// Where the values that go round a loop stand among its body's inputs and outputs.
struct Carried {
  size_t count;
  size_t first_input;
  size_t first_output;
};

/// Infers a loop's body, forgetting the sizes that change from one iteration to the next until what
/// is left holds for all of them. Sets the carried outputs, and returns the scanned ones' types.
std::vector<Type> infer_iterations(Inference& node, std::vector<Type> inputs, Carried carried) {
  const std::vector<Type> initial = inputs;
  std::set<Dim, DimOrder> varying;
  const auto vary = [&varying](const Dim& dim) {
    return varying.contains(dim) ? dim : *varying.insert(Dim::unknown()).first;
  };
  std::vector<Type> outputs;
  for (bool settled = false; !settled;) {
    outputs = node.infer_body(0, inputs);
    require(outputs.size() >= carried.first_output + std::max(carried.count, node.output_count()),
            "its body has only {} outputs", outputs.size());
    settled = true;
    for (size_t index = 0; index < carried.count; ++index) {
      Type& input = inputs[carried.first_input + index];
      const Type wider = either_type(input, outputs[carried.first_output + index], vary);
      settled = settled && wider.shape == input.shape && wider.optional == input.optional;
      input = wider;
    }
  }
  for (size_t index = 0; index < carried.count; ++index) {
    const Type& last = outputs[carried.first_output + index];
    Type type = either_type(initial[carried.first_input + index], last);
    type.optional = last.optional;
    node.set_type(index, std::move(type));
  }
  outputs.erase(outputs.begin(), outputs.begin() + carried.first_output + carried.count);
  return outputs;
}

/// The type of one result per iteration, stacked. With no iteration, the only sizes that hold are
/// the fixed ones and those that are `given` to the node.
Type stacked_type(Type item, int64_t axis, const Dim& length, const Shape& given = {}) {
  require(item.is_tensor(), "a scanned output must be a tensor, not {}", to_string(item));
  if (item.shape) {
    for (Dim& dim : *item.shape) {
      const bool is_given = std::find(given.begin(), given.end(), dim) != given.end();
      dim = dim.is_constant() || is_given ? dim : Dim::unknown();
    }
    axis = normalize_axis(axis, std::ssize(*item.shape) + 1);
    item.shape->insert(item.shape->begin() + axis, length);
  }
  if (const std::optional<Ints> dims = item.static_dims()) {
    checked_element_count(*dims);
  }
  return item;
}

/// Collects what a loop's iterations give, and then sets the node's outputs.
class Iterations {
 public:
  Iterations(ControlCall& call, size_t first_input, size_t carried_count) : call_(call) {
    for (size_t index = 0; index < carried_count; ++index) {
      carried_.push_back(call.input(first_input + index));
    }
    scanned_.resize(call.output_count() - std::min(carried_count, call.output_count()));
  }

  /// Runs the body with the carried values between these inputs. Returns the outputs before them.
  std::vector<Datum> run(std::vector<Datum> before, const std::vector<Datum>& after,
                         size_t leading_outputs) {
    std::move(carried_.begin(), carried_.end(), std::back_inserter(before));
    before.insert(before.end(), after.begin(), after.end());
    std::vector<Datum> results = call_.run_body(0, std::move(before));
    auto result = results.begin() + leading_outputs;
    for (Datum& carried : carried_) {
      carried = std::move(*result++);
    }
    scanned_charge_.add(scanned_.size() * Datum::kItemBytes);
    for (std::vector<Tensor>& items : scanned_) {
      items.push_back(call_.on_host((result++)->tensor));
    }
    results.resize(leading_outputs);
    return results;
  }

  void finish(const Ints& axes = {}, const Ints& reversed = {}) {
    for (size_t index = 0; index < carried_.size(); ++index) {
      call_.set_output(index, std::move(carried_[index]));
    }
    for (size_t index = 0; index < scanned_.size(); ++index) {
      std::vector<Tensor>& items = scanned_[index];
      if (index < reversed.size() && reversed[index] != 0) {
        std::reverse(items.begin(), items.end());
      }
      const size_t output = carried_.size() + index;
      const int64_t axis = index < axes.size() ? axes[index] : 0;
      call_.set_output(output,
                       items.empty() ? empty_stack(output) : join_tensors(items, axis, true));
    }
  }

 private:
  Tensor empty_stack(size_t output) const {
    const Type& type = call_.node().output(output)->type;
    Ints dims;
    for (const Dim& dim : type.shape.value_or(Shape{0})) {
      dims.push_back(dim.is_constant() ? dim.value() : size_among_inputs(dim));
    }
    return {type.dtype, dims};
  }

  /// 0 if no input has that size.
  int64_t size_among_inputs(const Dim& dim) const {
    for (size_t index = 0; index < call_.input_count(); ++index) {
      const Value* input = call_.node().input(index);
      if (input == nullptr || !input->type.is_tensor() || !input->type.shape) {
        continue;
      }
      const Shape& shape = *input->type.shape;
      if (const auto found = std::find(shape.begin(), shape.end(), dim); found != shape.end()) {
        return call_.input(index).tensor.dim(found - shape.begin());
      }
    }
    return 0;
  }

  ControlCall& call_;
  std::vector<Datum> carried_;
  std::vector<std::vector<Tensor>> scanned_;
  MemoryCharge scanned_charge_;
};

/// Loop's inputs start with the trip count and the condition, and its body's with their likes.
constexpr size_t kLoopControls = 2;

size_t loop_carried_count(size_t input_count) {
  return std::max(input_count, kLoopControls) - kLoopControls;
}

void infer_loop(Inference& node) {
  require_type(node, 0, DType::kInt64);
  require_type(node, 1, DType::kBool);
  const size_t count = loop_carried_count(node.input_count());
  std::vector<Type> inputs{{DType::kInt64, Shape()}, {DType::kBool, Shape()}};
  for (size_t index = 0; index < count; ++index) {
    inputs.push_back(node.input(kLoopControls + index).type);
  }
  const std::vector<Type> scanned = infer_iterations(node, inputs, {count, kLoopControls, 1});
  const Dim length = Dim::unknown();
  for (size_t index = 0; index < scanned.size(); ++index) {
    node.set_type(count + index, stacked_type(scanned[index], 0, length));
  }
}

void run_loop(ControlCall& call) {
  const int64_t trips =
      call.has_input(0) ? single_integer(call, call.input(0), "the trip count") : INT64_MAX;
  bool going = !call.has_input(1) || single_integer(call, call.input(1), "the condition") != 0;
  const Tensor yes = Tensor::scalar(true);
  Iterations iterations(call, kLoopControls, loop_carried_count(call.input_count()));
  for (int64_t trip = 0; going && trip < trips; ++trip) {
    const Datum condition = iterations.run({Tensor::scalar(trip), yes}, {}, 1).front();
    going = single_integer(call, condition, "the body's condition") != 0;
  }
  iterations.finish();
}

size_t scan_state_count(const Attributes& attributes, size_t input_count) {
  const int64_t scanned = attributes.integer("num_scan_inputs");
  require(scanned >= 1 && static_cast<size_t>(scanned) <= input_count,
          "num_scan_inputs is {}, but it has {} inputs", scanned, input_count);
  return input_count - scanned;
}

int64_t scan_setting(const Attributes& attributes, std::string_view name, size_t index) {
  const Ints& settings = attributes.integers(name);
  require(settings.empty() || index < settings.size(), "attribute '{}' is too short", name);
  return settings.empty() ? 0 : settings[index];
}

void infer_scan(Inference& node) {
  const Attributes& attributes = node.attributes();
  const size_t states = scan_state_count(attributes, node.input_count());
  Dim length = Dim::unknown();
  Shape given;
  std::vector<Type> inputs;
  for (size_t index = 0; index < node.input_count(); ++index) {
    Type& type = inputs.emplace_back(tensor_type(node, index));
    if (type.shape) {
      given.insert(given.end(), type.shape->begin(), type.shape->end());
    }
    if (index >= states && type.shape) {
      const int64_t axis = normalize_axis(
          scan_setting(attributes, "scan_input_axes", index - states), node.rank(index));
      length = unify((*type.shape)[axis], length, "the lengths of the scanned inputs");
      type.shape->erase(type.shape->begin() + axis);
    }
  }
  const std::vector<Type> scanned = infer_iterations(node, inputs, {states, 0, 0});
  for (size_t index = 0; index < scanned.size(); ++index) {
    const int64_t axis = scan_setting(attributes, "scan_output_axes", index);
    node.set_type(states + index, stacked_type(scanned[index], axis, length, given));
  }
}

void run_scan(ControlCall& call) {
  struct Scanned {
    Tensor tensor;
    int64_t axis;
    bool reversed;
  };
  const Attributes& attributes = call.attributes();
  const size_t states = scan_state_count(attributes, call.input_count());
  std::vector<Scanned> sources;
  int64_t length = 0;
  for (size_t index = 0; states + index < call.input_count(); ++index) {
    const Tensor tensor = call.on_host(call.input(states + index).tensor);
    const int64_t axis =
        normalize_axis(scan_setting(attributes, "scan_input_axes", index), tensor.rank());
    require(index == 0 || tensor.dim(axis) == length, "the scanned inputs have lengths {} and {}",
            length, tensor.dim(axis));
    length = tensor.dim(axis);
    sources.push_back(
        {tensor, axis, scan_setting(attributes, "scan_input_directions", index) != 0});
  }

  Iterations iterations(call, 0, states);
  for (int64_t step = 0; step < length; ++step) {
    std::vector<Datum> slices;
    slices.reserve(sources.size());
    for (const auto& [tensor, axis, reversed] : sources) {
      slices.emplace_back(cut_one(tensor, axis, reversed ? length - 1 - step : step));
    }
    iterations.run({}, slices, 0);
  }
  iterations.finish(attributes.integers("scan_output_axes"),
                    attributes.integers("scan_output_directions"));
}

}  // namespace

void add_control_operators(OperatorSet& operators) {
  operators.add({
      .name = "If",
      .outputs = {1, Arity::kMany},
      .bodies = {"then_branch", "else_branch"},
      .types = infer_if,
      .control = run_if,
  });
  operators.add({
      .name = "Loop",
      .inputs = {0, Arity::kMany},
      .outputs = {1, Arity::kMany},
      .bodies = {"body"},
      .types = infer_loop,
      .control = run_loop,
  });
  operators.add({
      .name = "Scan",
      .inputs = {1, Arity::kMany},
      .outputs = {1, Arity::kMany},
      .attributes = {required_attribute<int64_t>("num_scan_inputs"),
                     optional_attribute<Ints>("scan_input_axes"),
                     optional_attribute<Ints>("scan_input_directions"),
                     optional_attribute<Ints>("scan_output_axes"),
                     optional_attribute<Ints>("scan_output_directions")},
      .bodies = {"body"},
      .types = infer_scan,
      .control = run_scan,
  });
}

}  // namespace tenon

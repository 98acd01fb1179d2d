#include "ops/basic/tracking.hpp"

#include "ops/support/indexing.hpp"
#include "ops/support/movement.hpp"

namespace tenon {
namespace {

bool is_tracked_type(DType dtype) {
  return dtype == DType::kInt64 || dtype == DType::kInt32 || dtype == DType::kBool;
}

/// An exporter that keeps sizes in int32 promises that they fit.
bool survives_in(DType dtype, const Dim& element) {
  const Dim::Range range = element.range();
  return dtype != DType::kInt32 || (range.low <= INT32_MAX && range.high >= INT32_MIN);
}

/// Appends an input's elements to `table`, and returns a tensor of their positions in it.
std::optional<Tensor> number_elements(const Fact& input, std::vector<Dim>& table) {
  const std::optional<std::vector<Dim>> elements = input.known_elements();
  const std::optional<Ints> dims = input.type.static_dims();
  if (!elements || !dims || !is_tracked_type(input.type.dtype)) {
    return std::nullopt;
  }
  const int64_t first = std::ssize(table);
  table.insert(table.end(), elements->begin(), elements->end());
  return Tensor::of<int64_t>(iota(first, std::ssize(table)), *dims);
}

std::optional<Tensor> small_constant(const Fact& input) {
  if (!input.constant || !input.constant->is_small()) {
    return std::nullopt;
  }
  return input.constant->load();
}

/// Tensors of int64 in the outputs' shapes; none unless all are small and static.
std::vector<Tensor> allocate_positions(const Inference& node) {
  std::vector<Tensor> outputs;
  for (size_t index = 0; index < node.output_count(); ++index) {
    const std::optional<Ints> dims = node.output(index).static_dims();
    if (!dims || checked_element_count(*dims) > kMaxTrackedElements) {
      return {};
    }
    outputs.emplace_back(DType::kInt64, *dims);
  }
  return outputs;
}

void run_on(const Kernel& kernel, const Node& node,
            const std::vector<std::optional<Tensor>>& inputs, std::vector<Tensor>& outputs) {
  std::vector<const Tensor*> input_pointers(inputs.size());
  std::transform(inputs.begin(), inputs.end(), input_pointers.begin(),
                 [](const auto& input) { return input ? &*input : nullptr; });
  std::vector<Tensor*> output_pointers(outputs.size());
  std::transform(outputs.begin(), outputs.end(), output_pointers.begin(),
                 [](Tensor& output) { return &output; });
  kernel(Call(node, input_pointers, output_pointers));
}

}  // namespace

void set_tracked(Inference& node, std::vector<Dim> elements) {
  const DType dtype = node.output(0).dtype;
  const auto survives = [&](const Dim& element) { return survives_in(dtype, element); };
  if (is_tracked_type(dtype) && std::all_of(elements.begin(), elements.end(), survives)) {
    node.set_elements(0, std::move(elements));
  }
}

Rule track_elementwise(std::function<Tracked(const Inference&, std::span<const Dim>)> function) {
  return [function = std::move(function)](Inference& node) {
    const Ints dims = node.output(0).static_dims().value();
    std::vector<Dim> table;
    std::vector<Ints> positions;
    for (size_t index = 0; index < node.input_count(); ++index) {
      const std::optional<Tensor> numbered = number_elements(node.input(index), table);
      if (!numbered) {
        return;
      }
      positions.push_back(broadcast_to(*numbered, dims).integers());
    }
    std::vector<Dim> results;
    std::vector<Dim> operands(positions.size());
    for (int64_t i = 0; i < element_count(dims); ++i) {
      for (size_t index = 0; index < operands.size(); ++index) {
        operands[index] = table[positions[index][i]];
      }
      Tracked result;
      try {
        result = function(node, operands);
      } catch (const Error& error) {
        if (is_shortage(error)) {
          throw;
        }
        // Overflow and division by zero are errors for a Dim, but not for the kernel.
        return;
      }
      if (!result) {
        return;
      }
      results.push_back(*result);
    }
    set_tracked(node, std::move(results));
  };
}

Rule track_binary(Tracked (*function)(const Dim&, const Dim&)) {
  return track_elementwise([function](const Inference&, std::span<const Dim> operands) {
    Tracked result = operands[0];
    for (size_t index = 1; result && index < operands.size(); ++index) {
      result = function(*result, operands[index]);
    }
    return result;
  });
}

Rule track_movement(Kernel kernel, size_t data_inputs) {
  return [kernel = std::move(kernel), data_inputs](Inference& node) {
    std::vector<Dim> table;
    std::vector<std::optional<Tensor>> inputs(node.input_count());
    for (size_t index = 0; index < inputs.size(); ++index) {
      if (!node.has_input(index)) {
        continue;
      }
      const Fact& input = node.input(index);
      inputs[index] = index < data_inputs ? number_elements(input, table) : small_constant(input);
      if (!inputs[index]) {
        return;
      }
    }
    std::vector<Tensor> outputs = allocate_positions(node);
    if (std::any_of(outputs.begin(), outputs.end(), [](const Tensor& t) { return t.size() > 0; })) {
      run_on(kernel, node.node(), inputs, outputs);
    }
    for (size_t index = 0; index < outputs.size(); ++index) {
      std::vector<Dim> elements;
      for (const int64_t position : outputs[index].integers()) {
        elements.push_back(table[position]);
      }
      node.set_elements(index, std::move(elements));
    }
  };
}

}  // namespace tenon

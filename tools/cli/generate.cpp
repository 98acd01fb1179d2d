#include "tools/cli/generate.hpp"

#include <map>

#include "tools/cli/elements.hpp"
#include "tools/cli/files.hpp"
#include "tools/cli/setup.hpp"
#include "tools/cli/terminal.hpp"
#include "tools/cli/test_directory.hpp"

namespace tenon::cli {
namespace {

/// Each placeholder in the inputs' shapes, with its size once that is known.
using Sizes = std::map<std::string, std::optional<int64_t>>;

Sizes sizes_in(const Model& model, const Inputs& inputs) {
  Sizes sizes;
  for (size_t index = 0; index < inputs.size(); ++index) {
    const Port& port = model.inputs()[index];
    const bool given = inputs[index] && inputs[index]->kind() == TENON_KIND_TENSOR;
    const TensorView tensor = given ? inputs[index]->view() : TensorView();
    for (size_t axis = 0; axis < port.dims.size(); ++axis) {
      if (port.dims[axis] != TENON_UNKNOWN || port.dim_names[axis].empty()) {
        continue;
      }
      std::optional<int64_t>& size = sizes[port.dim_names[axis]];
      if (axis < tensor.dims().size()) {
        size = tensor.dims()[axis];
      }
    }
  }
  return sizes;
}

void apply_dim(const std::string& argument, Sizes& sizes) {
  const size_t equals = argument.rfind('=');
  const auto size = parse_integer(argument.substr(equals + 1));
  if (equals == std::string::npos || !size || *size < 0) {
    bad_input("--dim needs NAME=N, such as batch=4, not '{}'", argument);
  }
  const std::string name = argument.substr(0, equals);
  const auto found = sizes.find(name);
  if (found == sizes.end()) {
    std::vector<std::string> names;
    for (const auto& entry : sizes) {
      names.push_back(entry.first);
    }
    bad_input("--dim {}: the inputs have no placeholder '{}'; they have {}", argument, name,
              names.empty() ? "none" : join(names, ", "));
  }
  if (found->second.value_or(*size) != *size) {
    bad_input("--dim {}: '{}' is already {}", argument, name, *found->second);
  }
  found->second = size;
}

std::vector<int64_t> settled_dims(const Port& port, Sizes& sizes) {
  std::vector<int64_t> dims = port.dims;
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (dims[axis] != TENON_UNKNOWN) {
      continue;
    }
    const std::string& name = port.dim_names[axis];
    if (!sizes[name] && !name.empty()) {
      report("note", fmt::format("'{0}' is taken as 1; choose with --dim {0}=N", name));
    }
    sizes[name] = dims[axis] = sizes[name].value_or(1);
  }
  return dims;
}

/// Floats are uniform in [0, 1), where logarithms and roots are defined. Integers and booleans are
/// 1, which is an index into any table and a mask that hides nothing.
void fill_generated(const TensorView& tensor, uint64_t seed) {
  uint64_t state = seed;
  const int64_t count = tensor.size();
  for (int64_t index = 0; index < count; ++index) {
    state = state * 6364136223846793005 + 1442695040888963407;  // Knuth's MMIX generator
    const double uniform = static_cast<double>(state >> 40) * 0x1p-24;
    write_element(tensor.dtype(), tensor.data(), index, is_float(tensor.dtype()) ? uniform : 1.0);
  }
}

}  // namespace

void generate_inputs(const Model& model, const std::vector<std::string>& dims, Inputs& inputs) {
  Sizes sizes = sizes_in(model, inputs);
  for (const std::string& argument : dims) {
    apply_dim(argument, sizes);
  }
  for (size_t index = 0; index < inputs.size(); ++index) {
    const Port& port = model.inputs()[index];
    if (inputs[index]) {
      continue;
    }
    if (port.kind != TENON_KIND_TENSOR || !port.has_rank) {
      bad_input("cannot generate input '{}' ({}); give it with --input", port.name,
                type_text(port));
    }
    inputs[index] = Value::allocate(port.dtype, settled_dims(port, sizes));
    fill_generated(inputs[index]->view(), index);
  }
}

Inputs example_inputs(const Runtime& runtime, const Model& model, const Arguments& arguments) {
  if (arguments.inputs.files.empty() && arguments.dims.empty() && is_folder(arguments.model)) {
    if (const auto data_sets = find_data_sets(arguments.model); !data_sets.empty()) {
      const std::string folder = path_in(arguments.model, data_sets.front());
      std::vector<Value> values = load_data_set(runtime, folder, "input", model.inputs());
      return {std::make_move_iterator(values.begin()), std::make_move_iterator(values.end())};
    }
  }
  Inputs inputs = read_inputs(runtime, model, arguments.inputs);
  generate_inputs(model, arguments.dims, inputs);
  return inputs;
}

}  // namespace tenon::cli

#include "ops/specs/direct_run.hpp"

#include <algorithm>
#include <cmath>

#include "ops/specs/spec_operator.hpp"
#include "sdk/support/suggestion.hpp"
#include "spec/launch.hpp"
#include "tenon/graph.h"

namespace tenon {
namespace {

constexpr size_t kMostVariants = 16;

spec::Spec find_spec(Runtime& runtime, const std::string& name) {
  const Operator* op = runtime.find_operator(name);
  const std::string* text = op != nullptr ? spec_text_of(*op) : nullptr;
  if (text == nullptr) {
    fail(TENON_ERROR_INVALID_ARGUMENT,
         "no kernel spec has the name '{}'; names have the form 'domain::Name'", name);
  }
  return spec::parse_spec(*text);
}

bool reads_sizes(const spec::Expression& expression) {
  const Strings names = expression.names();
  return std::any_of(names.begin(), names.end(), [](const std::string& name) {
    return name.ends_with(".shape") || name.ends_with(".size");
  });
}

bool compiles_sizes(const spec::Spec& spec) {
  const auto is_sized_config = [](const spec::Setting& setting) {
    return setting.is_config && setting.value && reads_sizes(*setting.value);
  };
  return std::any_of(spec.settings.begin(), spec.settings.end(), is_sized_config) ||
         std::any_of(spec.workgroup_size.begin(), spec.workgroup_size.end(), reads_sizes) ||
         std::any_of(spec.elements_per_thread.begin(), spec.elements_per_thread.end(), reads_sizes);
}

tenon_id add_port(tenon_builder* builder, const std::string& name, DType dtype, const Ints& dims) {
  const tenon_port port{.size = sizeof(tenon_port),
                        .kind = TENON_KIND_TENSOR,
                        .dtype = static_cast<tenon_dtype>(dtype),
                        .name = name.c_str(),
                        .rank = static_cast<int32_t>(dims.size()),
                        .dims = dims.data()};
  tenon_id id = TENON_OMITTED;
  check(tenon_builder_add_input(builder, &port, &id));
  return id;
}

/// It points into the setting and the scalar, and for a choice to `text`, which it sets.
tenon_attribute config_attribute(const spec::Setting& setting, const Tensor& scalar,
                                 const char*& text) {
  const char* name = setting.name.c_str();
  if (!setting.choices.empty()) {
    text = setting.choices[scalar.integers().front()].c_str();
    return {sizeof(tenon_attribute), TENON_ATTRIBUTE_STRING, name, &text, 1};
  }
  const bool is_real = setting.dtype == DType::kFloat32;
  return {sizeof(tenon_attribute), is_real ? TENON_ATTRIBUTE_FLOAT : TENON_ATTRIBUTE_INT, name,
          scalar.data(), 1};
}

void check_count(const spec::Spec& spec, const char* what, size_t wanted, size_t given) {
  if (given != wanted) {
    fail(TENON_ERROR_INVALID_ARGUMENT, "{} has {} {}{}, but is given {}", spec.name, wanted, what,
         wanted == 1 ? "" : "s", given);
  }
}

}  // namespace

DirectRun::DirectRun(std::shared_ptr<Runtime> runtime, const std::string& name, Options options)
    : runtime_{std::move(runtime)},
      options_{std::move(options)},
      spec_(find_spec(*runtime_.runtime, name)),
      compiles_sizes_(compiles_sizes(spec_)),
      given_(spec_.settings.size()) {}

size_t DirectRun::find_setting(std::string_view name) const {
  Strings names;
  for (size_t index = 0; index < spec_.settings.size(); ++index) {
    const spec::Setting& setting = spec_.settings[index];
    if (!setting.is_open) {
      continue;
    }
    if (setting.name == name) {
      return index;
    }
    names.push_back(setting.name);
  }
  fail(TENON_ERROR_INVALID_ARGUMENT, "{} has no config or parameter '{}' to set; {}", spec_.name,
       name, suggestion(name, names));
}

void DirectRun::set(std::string_view name, double value) {
  const size_t index = find_setting(name);
  const spec::Setting& setting = spec_.settings[index];
  if (!setting.choices.empty()) {
    fail(TENON_ERROR_INVALID_ARGUMENT, "{} takes no number; {}", setting.label(),
         suggestion("", setting.choices));
  }
  spec::fitted({value}, setting.dtype, setting.label());
  if (setting.dtype == DType::kFloat32) {
    given_[index] = Tensor::scalar(static_cast<float>(value));
  } else if (value == std::floor(value)) {
    given_[index] = Tensor::scalar(static_cast<int64_t>(value));
  } else {
    fail(TENON_ERROR_INVALID_ARGUMENT, "{} must be a whole number, not {}", setting.label(), value);
  }
}

void DirectRun::set_choice(std::string_view name, std::string_view choice) {
  const size_t index = find_setting(name);
  given_[index] =
      Tensor::scalar(static_cast<int64_t>(spec_.settings[index].index_of(choice).value));
}

Ints DirectRun::key_for(std::span<const tenon_value* const> inputs) const {
  Ints key;
  for (size_t index = 0; index < given_.size(); ++index) {
    const std::optional<Tensor>& scalar = given_[index];
    key.push_back(scalar ? 1 : 0);
    if (scalar && spec_.settings[index].is_config) {
      std::memcpy(&key.emplace_back(), scalar->data(), scalar->bytes());
    }
  }
  for (const tenon_value* input : inputs) {
    const Tensor& tensor = input->datum.tensor;
    key.push_back(tensor.rank());
    if (compiles_sizes_) {
      key.insert(key.end(), tensor.dims().begin(), tensor.dims().end());
    }
  }
  return key;
}

std::shared_ptr<const Model> DirectRun::build(std::span<const tenon_value* const> inputs) {
  tenon_builder* builder = nullptr;
  check(tenon_builder_create(&runtime_, &builder));
  const std::unique_ptr<tenon_builder, decltype(&tenon_builder_destroy)> owner(
      builder, tenon_builder_destroy);

  std::vector<tenon_id> operands;
  for (size_t index = 0; index < inputs.size(); ++index) {
    const Ints& dims = inputs[index]->datum.tensor.dims();
    operands.push_back(add_port(builder, spec_.inputs[index].name, spec_.inputs[index].dtype,
                                compiles_sizes_ ? dims : Ints(dims.size(), TENON_UNKNOWN)));
  }
  std::vector<const char*> choices(given_.size());
  std::vector<tenon_attribute> config(given_.size());
  std::vector<const tenon_attribute*> attributes;
  for (size_t index = 0; index < given_.size(); ++index) {
    const spec::Setting& setting = spec_.settings[index];
    if (given_[index] && setting.is_config) {
      config[index] = config_attribute(setting, *given_[index], choices[index]);
      attributes.push_back(&config[index]);
    } else if (given_[index]) {
      operands.resize(*setting.input, TENON_OMITTED);
      operands.push_back(add_port(builder, setting.name, given_[index]->dtype(), {}));
    }
  }
  std::vector<const char*> names;
  names.reserve(spec_.outputs.size());
  for (const spec::OutputSpec& output : spec_.outputs) {
    names.push_back(output.name.c_str());
  }

  const tenon_node_spec node{.size = sizeof(tenon_node_spec),
                             .name = spec_.name.c_str(),
                             .domain = spec_.domain.c_str(),
                             .op = spec_.name.c_str(),
                             .input_count = operands.size(),
                             .inputs = operands.data(),
                             .output_count = names.size(),
                             .output_names = names.data(),
                             .attribute_count = attributes.size(),
                             .attributes = attributes.data()};
  std::vector<tenon_id> results(names.size());
  check(tenon_builder_add_node(builder, &node, results.data()));
  check(tenon_builder_set_outputs(builder, names.size(), names.data(), results.data()));
  tenon_model* model = nullptr;
  check(tenon_builder_build(builder, &options_, &model));
  return std::unique_ptr<tenon_model>(model)->model;
}

Session& DirectRun::session_for(std::span<const tenon_value* const> inputs) {
  Ints key = key_for(inputs);
  const auto known = std::find_if(variants_.begin(), variants_.end(),
                                  [&key](const Variant& variant) { return variant.key == key; });
  if (known != variants_.end()) {
    variants_.splice(variants_.begin(), variants_, known);
  } else {
    variants_.push_front({std::move(key), std::make_unique<Session>(build(inputs))});
    if (variants_.size() > kMostVariants) {
      variants_.pop_back();
    }
  }
  return *variants_.front().session;
}

void DirectRun::run(std::span<const tenon_value* const> inputs, std::span<tenon_value*> outputs) {
  check_count(spec_, "input", spec_.inputs.size(), inputs.size());
  check_count(spec_, "output", spec_.outputs.size(), outputs.size());
  for (const tenon_value* input : inputs) {
    not_null(input, "inputs[i]");
  }
  Session& session = session_for(inputs);
  size_t port = 0;
  for (const tenon_value* input : inputs) {
    session.set_input(port++, input->datum);
  }
  for (size_t index = 0; index < given_.size(); ++index) {
    if (given_[index] && !spec_.settings[index].is_config) {
      session.set_input(port++, *given_[index]);
    }
  }
  for (size_t index = 0; index < outputs.size(); ++index) {
    session.set_output(index, outputs[index] != nullptr ? &outputs[index]->datum : nullptr);
  }
  session.run({});
  for (size_t index = 0; index < outputs.size(); ++index) {
    if (outputs[index] == nullptr) {
      outputs[index] = new tenon_value{session.output(index)};
    }
  }
}

}  // namespace tenon

#include "ops/specs/spec_operator.hpp"

#include <algorithm>

#include "core/runtime/plugin_operator.hpp"
#include "ops/support/rules.hpp"
#include "sdk/support/files.hpp"
#include "sdk/support/paths.hpp"
#include "sdk/support/text.hpp"
#include "sdk/support/unicode.hpp"
#include "spec/launch.hpp"

namespace tenon {
namespace {

constexpr std::string_view kSpecSuffix = ".kernel.json";
constexpr size_t kLongestSource = size_t{1} << 20;

struct UserKernel {
  spec::Spec spec;
  /// The attributes that carry it to a backend.
  std::vector<AttributeSpec> carriers;
  /// For each input, whether it must broadcast to the first output.
  std::vector<bool> broadcasts;
};

/// Gives the spec's expressions an id for each symbolic size, and takes the ids back.
class SizeIds {
 public:
  spec::Numbers numbers_of(const Shape& shape) {
    spec::Numbers numbers;
    for (const Dim& dim : shape) {
      numbers.push_back(spec::Number::of_size(dim.is_constant() ? dim.value() : id_of(dim)));
    }
    return numbers;
  }

  Shape shape_of(const spec::Numbers& numbers) const {
    Shape shape;
    for (const spec::Number& size : numbers) {
      if (size.is_known()) {
        shape.emplace_back(static_cast<int64_t>(size.value));
      } else {
        shape.push_back(size.id == TENON_UNKNOWN ? Dim::unknown() : symbolic_[kFirstId - size.id]);
      }
    }
    return shape;
  }

 private:
  static constexpr int64_t kFirstId = TENON_UNKNOWN - 1;

  int64_t id_of(const Dim& dim) {
    const int64_t index = std::find(symbolic_.begin(), symbolic_.end(), dim) - symbolic_.begin();
    if (index == std::ssize(symbolic_)) {
      symbolic_.push_back(dim);
    }
    return kFirstId - index;
  }

  Shape symbolic_;
};

AttributeSpec attribute_for(const spec::Setting& setting) {
  if (!setting.choices.empty()) {
    return {setting.name, std::string(), setting.choices, AttributeSpec::Presence::kOptional};
  }
  return setting.dtype == DType::kFloat32 ? optional_attribute<float>(setting.name)
                                          : optional_attribute<int64_t>(setting.name);
}

void infer_kernel_types(const UserKernel& kernel, Inference& inference) {
  // Or else a model could bring a shader of its own.
  for (const AttributeSpec& carrier : kernel.carriers) {
    require(inference.attributes().text(carrier.name) == std::get<std::string>(carrier.value),
            "attribute '{}' cannot be set", carrier.name);
  }
  const spec::Spec& spec = kernel.spec;
  for (size_t index = 0; index < spec.inputs.size(); ++index) {
    const spec::TensorSpec& input = spec.inputs[index];
    require(inference.dtype(index) == input.dtype, "its input '{}' must be {}, not {}", input.name,
            name_of(input.dtype), name_of(inference.dtype(index)));
  }
  for (const spec::Setting& setting : spec.settings) {
    if (setting.input && inference.has_input(*setting.input)) {
      const DType given = inference.dtype(*setting.input);
      const bool is_real = setting.dtype == DType::kFloat32;
      require(is_real ? given == DType::kFloat32 : is_integer(given), "its {} must be {}, not {}",
              setting.label(), is_real ? "float32" : "an integer", name_of(given));
    }
  }
  for (size_t index = 0; index < spec.outputs.size(); ++index) {
    inference.set_dtype(index, spec.outputs[index].dtype);
  }
}

std::optional<spec::Number> given_value(const spec::Setting& setting, const Inference& inference) {
  if (setting.input && inference.has_input(*setting.input)) {
    const std::optional<Tensor> elements = inference.constant(*setting.input);
    return elements ? spec::number_from(elements->view()) : spec::Number::unknown();
  }
  const Attributes& attributes = inference.attributes();
  if (!attributes.has(setting.name)) {
    return std::nullopt;
  }
  if (!setting.choices.empty()) {
    return setting.index_of(attributes.text(setting.name));
  }
  return setting.dtype == DType::kFloat32
             ? spec::number_from(attributes.real(setting.name))
             : spec::Number{static_cast<double>(attributes.integer(setting.name))};
}

void infer_kernel_shapes(const UserKernel& kernel, Inference& inference) {
  const spec::Spec& spec = kernel.spec;
  SizeIds ids;
  spec::Arguments arguments;
  for (size_t index = 0; index < spec.inputs.size(); ++index) {
    arguments.shapes.emplace_back(ids.numbers_of(inference.shape(index)));
  }
  for (const spec::Setting& setting : spec.settings) {
    arguments.settings.push_back(given_value(setting, inference));
  }
  const spec::Launch launch = plan_launch(spec, arguments);
  for (size_t index = 0; index < spec.outputs.size(); ++index) {
    inference.set_shape(index, ids.shape_of(launch.output_shapes[index].value()));
  }
  const Shape& first = *inference.output(0).shape;
  for (size_t index = 0; index < spec.inputs.size(); ++index) {
    if (kernel.broadcasts[index] && !may_broadcast(inference.shape(index), first)) {
      fail(TENON_ERROR_INVALID_MODEL, "its input '{}' is {}, which does not broadcast to {}",
           spec.inputs[index].name, to_string(inference.shape(index)), to_string(first));
    }
  }
}

void check_body(const std::string& body, const std::string& name) {
  if (body.find('\0') != std::string::npos) {
    fail(TENON_ERROR_INVALID_ARGUMENT, "{}: expected GLSL text, got binary data", name);
  }
  if (!spec::mentions(body, "main") && !spec::mentions(body, "compute")) {
    fail(TENON_ERROR_INVALID_ARGUMENT,
         "{} defines neither `void compute(uint index)` nor `void main()`", name);
  }
}

}  // namespace

Operator operator_from_spec(std::string json, std::string body, const std::string& body_name) {
  json = decoded_text(json);
  body = decoded_text(body);
  const auto kernel = std::make_shared<UserKernel>(UserKernel{spec::parse_spec(json)});
  check_body(body, body_name);
  const spec::Spec& spec = kernel->spec;
  for (const spec::TensorSpec& input : spec.inputs) {
    kernel->broadcasts.push_back(spec::broadcasts(body, input));
  }
  kernel->carriers = {{spec::kSpecAttribute, std::move(json)},
                      {spec::kBodyAttribute, std::move(body)},
                      {spec::kBodyNameAttribute, body_name}};

  Operator op{
      .name = spec.operator_name(),
      .inputs = {spec.inputs.size()},
      .outputs = {spec.outputs.size()},
      .attributes = kernel->carriers,
      .traits = kNeverFolded | kComputeBound,
      .types = [kernel](Inference& inference) { infer_kernel_types(*kernel, inference); },
      .shapes = [kernel](Inference& inference) { infer_kernel_shapes(*kernel, inference); }};
  for (const spec::Setting& setting : spec.settings) {
    if (setting.is_open) {
      op.attributes.push_back(attribute_for(setting));
    }
    if (setting.input) {
      op.shape_operands.push_back(*setting.input);
      ++op.inputs.most;
    }
  }
  return op;
}

const std::string* spec_text_of(const Operator& op) {
  const bool has_spec = !op.attributes.empty() && op.attributes[0].name == spec::kSpecAttribute;
  return has_spec ? std::get_if<std::string>(&op.attributes[0].value) : nullptr;
}

bool describes_operator(const std::string& path) {
  return lowercase(path).ends_with(kSpecSuffix);
}

Operator operator_from_file(const std::string& path) {
  std::string json = read_file(path, kLongestSource);
  const std::string named = spec::parse_spec(decoded_text(json)).body_file;
  if (named.empty() && !describes_operator(path)) {
    fail(TENON_ERROR_INVALID_ARGUMENT, "a spec that is not named *{} needs the key 'body'",
         kSpecSuffix);
  }
  const std::string body_path = named.empty()
                                    ? path.substr(0, path.size() - kSpecSuffix.size()) + ".glsl"
                                    : absolute_path(named, folder_of(path));
  return operator_from_spec(std::move(json), read_file(body_path, kLongestSource), body_path);
}

}  // namespace tenon

#include "spec/spec.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "spec/field.hpp"
#include "support/suggestion.hpp"

namespace tenon::spec {
namespace {

/// A node marks the inputs that are read at bind in a mask of 32 bits.
constexpr size_t kMostNodeInputs = 32;

/// Reads the keys in the order in which their names become visible to expressions.
class Reader {
 public:
  Spec read(const Field& root) && {
    root.allow_keys({"name", "domain", "body", "inputs", "outputs", "config", "parameters",
                     "requires", "workgroup_size", "workgroup_count", "grid",
                     "elements_per_thread"});
    read_identity(root);
    for (const Field& input : root.items_of("inputs")) {
      input.allow_keys({"name", "type", "vec4"});
      spec_.inputs.push_back(tensor(input));
      show_shape(spec_.inputs.back());
    }
    for (const Field& setting : root.items_of("config")) {
      read_setting(setting, true);
    }
    // These two are compiled in, so they cannot read a parameter.
    spec_.workgroup_size = triple(root, "workgroup_size");
    spec_.elements_per_thread = triple(root, "elements_per_thread");
    for (const Field& setting : root.items_of("parameters")) {
      read_setting(setting, false);
    }
    for (const Field& requirement : root.items_of("requires")) {
      spec_.requirements.push_back(expression(requirement));
    }
    for (const Field& output : root.at("outputs").items()) {
      read_output(output);
    }
    if (spec_.outputs.empty()) {
      root.at("outputs").expected("at least one output");
    }
    read_grid(root);
    return std::move(spec_);
  }

 private:
  void read_identity(const Field& root) {
    spec_.name = root.at("name").identifier();
    const Field domain = root.at("domain");
    spec_.domain = domain.text();
    const std::string allowed = ".-" + std::string(kNameCharacters);
    if (is_among({"", "ai.onnx", "tenon"}, spec_.domain) ||
        spec_.domain.find_first_not_of(allowed) != std::string::npos) {
      domain.expected("a domain of your own, such as \"com.example\"");
    }
    if (const std::optional<Field> body = root.find("body")) {
      spec_.body_file = body->text();
    }
  }

  std::string new_name(const Field& owner) {
    const Field field = owner.at("name");
    std::string name = field.identifier();
    for (const char* prefix : {"tenon", "TENON_", "gl_", "GL_", "first_group_"}) {
      if (name.starts_with(prefix)) {
        field.fail(fmt::format("names that start with '{}' are reserved", prefix));
      }
    }
    if (is_among(taken_, name)) {
      field.fail(fmt::format("the name '{}' is taken", name));
    }
    taken_.push_back(name);
    return name;
  }

  TensorSpec tensor(const Field& field) {
    return {new_name(field), field.at("type").dtype({"f32", "i32", "u32", "u8"}),
            field.flag("vec4")};
  }

  void show_shape(const TensorSpec& tensor) {
    for (const char* property : {".shape", ".size", ".rank"}) {
      visible_.push_back(tensor.name + property);
    }
  }

  Expression expression(const Field& field) const {
    return {field.formula(), field.place(), visible_};
  }

  std::vector<Expression> triple(const Field& root, const std::string& key) const {
    std::vector<Expression> expressions;
    for (const Field& item : root.items_of(key)) {
      expressions.push_back(expression(item));
    }
    if (root.find(key) && (expressions.empty() || expressions.size() > 3)) {
      root.at(key).expected("one to three entries, for x, y and z");
    }
    return expressions;
  }

  void read_setting(const Field& field, bool is_config) {
    field.allow_keys({"name", "type", "choices", "default", "value"});
    Setting setting{new_name(field), is_config};
    if (!is_config && setting.name == "length") {
      field.at("name").fail("GLSL takes p.length for a method; choose another name");
    }
    const std::optional<Field> derived = field.find("value");
    const std::optional<Field> preset = field.find("default");
    if (derived && preset) {
      field.fail("it may have a 'default' or a 'value', but not both");
    }
    if (field.find("choices")) {
      read_choices(field, setting);
    } else {
      setting.dtype = field.at("type").dtype({"f32", "i32", "u32"});
      if (derived || preset) {
        setting.value = expression(derived ? *derived : *preset);
      }
    }
    setting.is_open = !derived;
    if (setting.is_open && !is_config) {
      setting.input = spec_.inputs.size() + open_parameters_++;
      if (*setting.input >= kMostNodeInputs) {
        field.fail(fmt::format("a kernel has at most {} inputs and parameters", kMostNodeInputs));
      }
    }
    visible_.push_back(setting.name);
    spec_.settings.push_back(std::move(setting));
  }

  static void read_choices(const Field& field, Setting& setting) {
    if (!setting.is_config || field.find("type") || field.find("value")) {
      field.fail("'choices' is for config, and goes with neither 'type' nor 'value'");
    }
    for (const Field& choice : field.items_of("choices")) {
      setting.choices.push_back(choice.identifier());
    }
    if (setting.choices.empty()) {
      field.at("choices").expected("at least one choice");
    }
    if (const std::optional<Field> preset = field.find("default")) {
      setting.value.emplace(fmt::format("{}", setting.index_of(preset->text()).value),
                            preset->place(), Names());
    }
  }

  /// The items of an array are joined as in the expression "[a, b]".
  Expression shape(const Field& field) const {
    std::string joined;
    for (const Field& item : field.items()) {
      expression(item);  // so that each is whole, and an error names the item
      joined.append(joined.empty() ? "" : ", ").append(item.formula());
    }
    return {"[" + joined + "]", field.place(), visible_};
  }

  void read_output(const Field& field) {
    field.allow_keys({"name", "type", "shape", "vec4", "atomic", "initial"});
    OutputSpec output{tensor(field), shape(field.at("shape")), field.flag("atomic")};
    if (output.atomic && (output.vec4 || output.dtype == DType::kUint8)) {
      field.fail("an atomic output is f32, i32 or u32, and not vec4");
    }
    if (const std::optional<Field> initial = field.find("initial")) {
      output.initial = expression(*initial);
    } else if (output.atomic) {
      output.initial.emplace("0", field.place(), Names());
    }
    show_shape(output);
    spec_.outputs.push_back(std::move(output));
  }

  void read_grid(const Field& root) {
    spec_.workgroup_count = triple(root, "workgroup_count");
    const std::optional<Field> grid = root.find("grid");
    if (!grid) {
      if (spec_.elements_per_thread.size() > 1) {
        root.at("elements_per_thread").expected("one entry, since there is no 'grid'");
      }
      return;
    }
    if (!spec_.workgroup_count.empty()) {
      root.fail("a spec has a 'grid' or a 'workgroup_count', but not both");
    }
    const Names directions{"x", "y", "z"};
    grid->allow_keys(directions);
    auto& axes = spec_.grid_axes.emplace();
    for (size_t direction = 0; direction < axes.size(); ++direction) {
      for (const Field& axis : grid->items_of(directions[direction])) {
        axes[direction].push_back(axis.integer());
      }
    }
  }

  Spec spec_;
  Names visible_;
  /// It starts with the names that a config macro would hide from the body.
  Names taken_{"p", "main", "compute", "WORKGROUP_SIZE", "ELEMENTS_PER_THREAD", "INFINITY", "NAN"};
  size_t open_parameters_ = 0;
};

}  // namespace

Number Setting::index_of(std::string_view choice) const {
  const auto found = std::find(choices.begin(), choices.end(), choice);
  if (found == choices.end()) {
    reject(fmt::format("{} cannot be '{}'; {}", label(), choice, suggestion(choice, choices)));
  }
  return {static_cast<double>(found - choices.begin())};
}

std::string Setting::label() const {
  return fmt::format("{} '{}'", is_config ? "config" : "parameter", name);
}

Spec parse_spec(std::string_view json) {
  const boost::json::value root = parse_json(json);
  return Reader().read(Field(root, ""));
}

bool mentions(std::string_view glsl, std::string_view word) {
  for (size_t start = 0; start < glsl.size();) {
    const std::string_view rest = glsl.substr(start);
    size_t length = rest.find_first_not_of(kNameCharacters);
    if (rest.starts_with("//")) {
      length = rest.find('\n');
    } else if (rest.starts_with("/*")) {
      length = std::min(rest.find("*/", 2), rest.size()) + 2;
    } else if (rest.substr(0, length) == word) {
      return true;
    }
    start += std::clamp<size_t>(length, 1, rest.size());
  }
  return false;
}

bool broadcasts(std::string_view body, const TensorSpec& input) {
  return mentions(body, input.name + "_at") || mentions(body, input.name + "_at4");
}

}  // namespace tenon::spec

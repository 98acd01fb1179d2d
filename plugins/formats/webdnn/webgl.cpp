// From a WebGL descriptor to a graph with a webdnn::Shader for each draw.
#include <algorithm>
#include <cstring>
#include <functional>

#include "emitter.hpp"
#include "shader_node.hpp"
#include "shader_text.hpp"
#include "weights.hpp"

namespace tenon::webdnn {
namespace {

Uniform read_uniform(const std::string& name, const Field& record, const Ints& units) {
  constexpr const char* kLetters =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
  if (name.empty() || name.find_first_not_of(kLetters) != std::string::npos) {
    invalid("'{}' is not the name of a uniform", name);
  }
  Uniform uniform{name};
  const std::string_view type = record["type"].text();
  const Field value = record["value"];
  if (type == "sampler2D") {
    const auto unit = std::find(units.begin(), units.end(), value.integer());
    if (unit == units.end()) {
      value.reject("the texture unit of an input");
    }
    uniform.value[0] = static_cast<float>(unit - units.begin());
  } else if (type == "int" || type == "float") {
    uniform.value[0] = value.real();
  } else {
    const std::vector<Field> parts = value.items();
    const std::string vector_type = fmt::format("vec{}", parts.size());
    if (parts.size() > uniform.value.size() || (type != vector_type && type != "i" + vector_type)) {
      record.reject("a sampler2D, a number, or a vector with as many values as its type says");
    }
    std::transform(parts.begin(), parts.end(), uniform.value.begin(), std::mem_fn(&Field::real));
  }
  return uniform;
}

class DrawReader {
 public:
  DrawReader(const Field& descriptor, const plugin::Import& file, Limits& limits)
      : descriptor_(descriptor),
        limits_(limits),
        builder_(file.graph()),
        graph_(builder_),
        weights_(descriptor, file, limits, "weight_webgl_4096.bin") {}

  void read() {
    for (const auto& [name, place] : descriptor_["constants_map"].members()) {
      add_constant(name, place);
    }
    weights_.require_all_used();
    for (const Field& input : descriptor_["inputs"].items()) {
      Value value = planned(input.text());
      value.id = graph_.input(input.text(), {value.size});
      if (!values_.emplace(input.text(), value).second) {
        input.reject("a name that no other input or constant has");
      }
    }
    size_t index = 0;
    for (const Field& draw : descriptor_["exec_infos"].items()) {
      const std::string name =
          fmt::format("{}_{}", without_digest(draw["shader_name"].text()), index++);
      graph_.set_name(name);
      within(fmt::format("step {}", name), [&] { add_draw(draw); });
    }
    for (const Field& output : descriptor_["outputs"].items()) {
      add_output(output);
    }
  }

 private:
  struct Value {
    Texture texture;
    /// The elements that mean something.
    int64_t size = 0;
    tenon_id id = TENON_OMITTED;
  };

  Field allocation_name(std::string_view variable) const {
    return descriptor_["memory_layout"]["mapping"][variable];
  }

  Value planned(std::string_view variable) const {
    const Field record =
        descriptor_["memory_layout"]["static"]["allocations"][allocation_name(variable).text()];
    const std::string_view mode = record["channel_mode"].text();
    if (mode != "R" && mode != "RGBA") {
      record["channel_mode"].reject("R or RGBA");
    }
    const Texture texture{record["width"].integer(), record["height"].integer(), std::ssize(mode)};
    if (!texture.is_valid()) {
      record.reject(fmt::format("a texture with sides of 1 to {}", kLongestSide));
    }
    if (record["size"].integer() < 1 || record["size"].integer() > texture.size()) {
      record["size"].reject(fmt::format("from 1 to its texture's {}", texture.size()));
    }
    return {texture, record["size"].integer()};
  }

  const Value& written(const Field& variable) const {
    const auto found = values_.find(variable.text());
    if (found == values_.end()) {
      variable.reject("an input, a constant or the output of an earlier step");
    }
    return found->second;
  }

  void add_constant(const std::string& name, const Field& place) {
    constexpr int64_t kWidth = sizeof(float);
    Value value = planned(name);
    if (place["size"].integer() != value.size) {
      place["size"].reject("the size of its allocation");
    }
    if (place["byte_offset"].count() % kWidth != 0) {
      place["byte_offset"].reject("a multiple of 4");
    }
    value.id = weights_.add_constant(name, place["byte_offset"].count() / kWidth, Ints{value.size});
    values_[name] = value;
  }

  /// A variable that borrows another's texture has no record of its own. Where the shader does not
  /// show its length either, it keeps the whole texture, so that nothing is lost.
  Value result_of(const Field& draw, std::string_view source) const {
    const std::string_view variable = draw["output"].text();
    Value result = planned(variable);
    if (allocation_name(variable).text() == variable) {
      return result;
    }
    Texture& texture = result.texture;
    texture.channels = channels_written_by(source);

    // This one looks its place up in its input's texture.
    const bool unpacks = without_digest(draw["shader_name"].text()) == "ConvertRGBAtoR";
    int64_t size = unpacks ? 0 : elements_written_by(source);
    if (const std::vector<Field> inputs = draw["inputs"].items(); size == 0 && !inputs.empty()) {
      size = written(inputs.front()["variable_name"]).size;
    }
    const int64_t spare = texture.size() - size;
    const bool ends_in_last_row = spare >= 0 && spare < texture.width * texture.channels;
    result.size = ends_in_last_row ? size : texture.size();
    return result;
  }

  void add_draw(const Field& draw) {
    const char* source = descriptor_["shader_sources"][draw["shader_name"].text()].text();
    limits_.inflate(std::strlen(source), "its shaders");  // each draw gets a copy
    Ints textures;
    const auto add_texture = [&textures](const Texture& texture) {
      textures.insert(textures.end(), {texture.width, texture.height, texture.channels});
    };
    const std::vector<Field> listed = draw["inputs"].items();
    if (listed.size() > kMostTextures) {
      draw["inputs"].reject(fmt::format("a list of at most {}", kMostTextures));
    }
    Ids inputs(listed.size());
    Ints units(listed.size());
    for (size_t index = 0; index < listed.size(); ++index) {
      const Value& value = written(listed[index]["variable_name"]);
      inputs[index] = value.id;
      units[index] = listed[index]["value"].count();
      add_texture(value.texture);
    }
    std::string names;
    Floats numbers;
    for (const auto& [name, record] : draw["uniforms"].members()) {
      const Uniform uniform = read_uniform(name, record, units);
      names.append(names.empty() ? "" : " ").append(name);
      numbers.insert(numbers.end(), uniform.value.begin(), uniform.value.end());
    }
    Value result = result_of(draw, source);
    add_texture(result.texture);
    const Attributes attributes{{ShaderNode::kSource, source},
                                {ShaderNode::kTextures, textures},
                                {ShaderNode::kUniforms, names.c_str()},
                                {ShaderNode::kValues, numbers}};
    result.id = graph_.node(kShaderOp, inputs, attributes, 1, kShaderDomain).front();
    values_[draw["output"].text()] = result;
  }

  void add_output(const Field& variable) {
    auto [texture, size, id] = written(variable);
    if (size < texture.size()) {
      graph_.set_name(variable.text());
      id = graph_.node("Slice", {id, graph_.integers({0}), graph_.integers({size})});
    }
    builder_.add_output(variable.text(), id);
  }

  const Field& descriptor_;
  Limits& limits_;
  plugin::GraphBuilder builder_;
  Emitter graph_;
  Weights weights_;
  std::map<std::string, Value> values_;  // by variable
};

}  // namespace

void read_webgl(const Field& descriptor, const plugin::Import& file, Limits& limits) {
  DrawReader(descriptor, file, limits).read();
}

}  // namespace tenon::webdnn

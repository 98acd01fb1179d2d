// webdnn::Shader, one draw of a WebGL descriptor. The opengl backend includes this file too.
//
// Its inputs and its output are float32 vectors: the texels of a texture, row by row. An input that
// is shorter than its texture goes on with zeros.
#pragma once

#include <algorithm>
#include <cmath>
#include <sstream>

#include "tenon/plugin/graph.hpp"
#include "tenon/plugin/options.hpp"

namespace tenon::webdnn {

inline constexpr const char* kShaderDomain = "webdnn";
inline constexpr const char* kShaderOp = "Shader";
inline constexpr size_t kMostTextures = 16;
inline constexpr int64_t kLongestSide = 16384;

inline constexpr plugin::Option kAllowShaders{
    "webdnn.allow_shaders", TENON_OPTION_BOOL, "false",
    "Run the shaders of WebDNN's WebGL descriptors, which are code from the model"};

struct Texture {
  int64_t width = 0;
  int64_t height = 0;
  int64_t channels = 0;

  int64_t size() const { return width * height * channels; }
  bool is_valid() const {
    return std::min(width, height) > 0 && std::max(width, height) <= kLongestSide &&
           (channels == 1 || channels == 4);
  }
};

struct Uniform {
  std::string name;
  /// A sampler's first number is the index of an input.
  std::array<float, 4> value{};
};

/// The attributes of a node, checked.
struct ShaderNode {
  /// GLSL ES 1.00.
  static constexpr const char* kSource = "source";
  /// The width, height and channels of each input, and then of the output.
  static constexpr const char* kTextures = "textures";
  /// Their names, separated by spaces, and four numbers for each.
  static constexpr const char* kUniforms = "uniforms";
  static constexpr const char* kValues = "values";

  explicit ShaderNode(plugin::Node node) : source(node.text(kSource)) {
    const std::span<const int64_t> numbers = node.integers(kTextures);
    require(numbers.size() == 3 * (node.input_count() + 1), "a texture for each input and output");
    for (size_t index = 0; index < numbers.size(); index += 3) {
      inputs.push_back({numbers[index], numbers[index + 1], numbers[index + 2]});
      require(inputs.back().is_valid(), "textures with sides of 1 to 16384, and 1 or 4 channels");
    }
    output = inputs.back();
    inputs.pop_back();
    for (size_t index = 0; index < inputs.size(); ++index) {
      require(node.input(index) && node.input(index).dtype() == DType::kFloat32, "float32 inputs");
    }

    std::span<const float> values = node.reals(kValues);
    const auto is_finite = [](float value) { return std::isfinite(value); };
    require(std::all_of(values.begin(), values.end(), is_finite), "finite values");
    std::istringstream names{std::string(node.text(kUniforms))};
    names.exceptions(std::ios::badbit);
    for (std::string name; names >> name; values = values.subspan(4)) {
      require(values.size() >= 4, "four values for each uniform");
      uniforms.push_back({name, {values[0], values[1], values[2], values[3]}});
    }
  }

  std::string_view source;
  std::vector<Texture> inputs;
  Texture output;
  std::vector<Uniform> uniforms;

 private:
  static void require(bool holds, const char* need) {
    if (!holds) {
      throw Error(TENON_ERROR_INVALID_MODEL, std::string("a shader needs ") + need);
    }
  }
};

}  // namespace tenon::webdnn

// webdnn::Shader: a fragment shader of a WebGL descriptor, run once for each texel of its output.
//
// It runs inside a compute kernel, with buffers for textures. A draw would need float render
// targets, which OpenGL ES 3.1 lacks, and would depend on most of an adopted context's state.
#include <fmt/core.h>

#include "gpu/binder.hpp"
#include "opengl/webgl_source.hpp"

namespace tenon::opengl {
namespace {

using webdnn::ShaderNode;
using webdnn::Texture;

constexpr uint32_t kTexelsPerGroup = 64;

constexpr const char* kFragmentEnvironment = R"(
vec4 model_gl_FragCoord;
vec4 model_gl_FragColor = vec4(0.0);

float model_mod(float a, float b) { return mod(a, b); }
#define DEFINE_MOD(T) \
  T model_mod(T a, T b) { return mod(a, b); } \
  T model_mod(T a, float b) { return mod(a, b); }
DEFINE_MOD(vec2)
DEFINE_MOD(vec3)
DEFINE_MOD(vec4)

// Nearest filtering, clamped to the edge.
uint texel_at(vec2 place, ivec2 sides) {
  ivec2 texel = clamp(ivec2(floor(place * vec2(sides))), ivec2(0), sides - 1);
  return uint(texel.y * sides.x + texel.x);
}

void model_main();

void main() {
  uint texel = thread_index();
  if (texel >= uint(WIDTH * HEIGHT)) return;
  vec2 corner = vec2(texel % uint(WIDTH), texel / uint(WIDTH));
  model_gl_FragCoord = vec4(corner + 0.5, 0.5, 1.0);
  model_main();
#if CHANNELS == 1
  y(texel) = model_gl_FragColor.r;
#else
  y(texel) = model_gl_FragColor;
#endif
#if WATCHES_LOOPS
  // Once a software driver has used up its count of iterations, every loop ends after one.
  uint turns = 0u;
  while (turns < p.three) ++turns;
  if (turns < p.three) fault(0) = ivec4(2, 0, 0, 0);
#endif
}
)";

std::string texture_functions(const std::vector<Texture>& inputs) {
  std::string loads;
  std::string choice = "vec4 model_texture2D(int unit, vec2 place) {\n";
  for (size_t unit = 0; unit < inputs.size(); ++unit) {
    const auto [width, height, channels] = inputs[unit];
    loads += fmt::format(
        "float load{0}(uint at) {{ return at <= p.last{0} ? x{0}(min(at, p.last{0})) : 0.0; }}\n",
        unit);
    const std::string colour = channels == 1
                                   ? fmt::format("load{}(at), 0.0, 0.0, 1.0", unit)
                                   : fmt::format(
                                         "load{0}(at), load{0}(at + 1u), load{0}(at + 2u), "
                                         "load{0}(at + 3u)",
                                         unit);
    choice += fmt::format(R"(  if (unit == {}) {{
    uint at = {}u * texel_at(place, ivec2({}, {}));
    return vec4({});
  }}
)",
                          unit, channels, width, height, colour);
  }
  return loads + choice + "  return vec4(0.0, 0.0, 0.0, 1.0);\n}";
}

gpu::KernelSpec fragment_kernel(const ShaderNode& shader, bool watches_loops) {
  gpu::KernelSpec spec{
      .name = "webgl_shader",
      .buffers = {gpu::writes("y", shader.output.channels == 1 ? "float" : "vec4")},
      .parameters = {{"uint", "three"}},
      .config = {{"WIDTH", shader.output.width},
                 {"HEIGHT", shader.output.height},
                 {"CHANNELS", shader.output.channels},
                 {"WATCHES_LOOPS", watches_loops}},
      .workgroup = {kTexelsPerGroup, 1, 1},
      .library = {kFragmentEnvironment, texture_functions(shader.inputs)},
      .body = confine_fragment_shader(shader.source, shader.uniforms)};
  for (size_t unit = 0; unit < shader.inputs.size(); ++unit) {
    spec.buffers.push_back(gpu::reads(fmt::format("x{}", unit)));
    spec.parameters.push_back({"uint", fmt::format("last{}", unit)});
  }
  if (watches_loops) {
    spec.buffers.push_back(gpu::writes("fault", "ivec4"));
  }
  return spec;
}

gpu::Lowering compile_fragment_shader(gpu::Compiler& compiler, gpu::Node node) {
  const ShaderNode shader(node);
  const bool watches_loops = compiler.device().limits().max_loop_iterations < INT32_MAX;
  const gpu::KernelId kernel = compiler.kernel(fragment_kernel(shader, watches_loops));
  const int64_t texels = shader.output.width * shader.output.height;
  return [=](gpu::Binder& binder) {
    std::vector<gpu::Tensor> tensors{binder.output(node.output())};
    std::vector<gpu::Word> parameters{3};
    for (const gpu::Operand input : gpu::data_inputs(node)) {
      const int64_t size = tensors.emplace_back(binder.plain(input)).size();
      if (size == 0) {
        throw Error(TENON_ERROR_INVALID_ARGUMENT, "an input of a shader is empty");
      }
      parameters.emplace_back(size - 1);
    }
    if (watches_loops) {
      tensors.push_back(binder.fault());
    }
    binder.dispatch(kernel, tensors, parameters, {gpu::ceil_div(texels, kTexelsPerGroup), 1, 1});
  };
}

const gpu::Family kWebGlReplay{{"webdnn::Shader", gpu::claim_floats, compile_fragment_shader}};

}  // namespace
}  // namespace tenon::opengl

// From a WebGL fragment shader to functions that a compute shader can call.
#pragma once

#include "webdnn/shader_node.hpp"

namespace tenon::opengl {

/// GLSL 4.50 in which every name but those of GLSL ES 1.00's own types, keywords and arithmetic has
/// the prefix `model_`, so that the shader can reach nothing of the kernel around it. Uniforms
/// become constants, and a sampler the index of its input. Lines keep their numbers.
///
/// The kernel must define model_gl_FragCoord, model_gl_FragColor, model_texture2D, and model_mod
/// for floats; WebDNN adds overloads for integers, which later versions forbid for a built-in.
std::string confine_fragment_shader(std::string_view source,
                                    std::span<const webdnn::Uniform> uniforms);

}  // namespace tenon::opengl

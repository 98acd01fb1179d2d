// The files of the glsl folder, which the build embeds.
#pragma once

#include <string>
#include <string_view>

namespace tenon::gpu {

/// The text of glsl/<name>.glsl.
std::string glsl(std::string_view name);

}  // namespace tenon::gpu

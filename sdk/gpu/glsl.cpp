#include "gpu/glsl.hpp"

#include "tenon/common.hpp"

namespace tenon::gpu {
namespace {

struct GlslFile {
  std::string_view name;
  std::string_view text;
};

constexpr GlslFile kGlslFiles[] = {
#include "glsl_files.inc"
};

}  // namespace

std::string glsl(std::string_view name) {
  for (const GlslFile& file : kGlslFiles) {
    if (file.name == name) {
      return std::string(file.text);
    }
  }
  throw Error(TENON_ERROR_INTERNAL, "there is no shader file '" + std::string(name) + "'");
}

}  // namespace tenon::gpu

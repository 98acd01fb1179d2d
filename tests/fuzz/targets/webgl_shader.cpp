// A WebGL shader from a model, which is rewritten so that it reaches nothing around it.
#include <algorithm>

#include "opengl/webgl_source.hpp"
#include "tests/fuzz/support/harness.hpp"

using namespace tenon::fuzz;

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const std::vector<tenon::webdnn::Uniform> kUniforms{{"t", {1, -2.5F, 1e30F, 0}}};
  const std::string_view source = as_text(data, size);
  std::string confined;
  if (!accepts([&] { confined = tenon::opengl::confine_fragment_shader(source, kUniforms); })) {
    return 0;
  }
  for (const char* escape : {"#", "\\", "//", "/*"}) {
    expect(confined.find(escape) == std::string::npos, "it has a directive or a comment");
  }
  expect(std::count(confined.begin(), confined.end(), '\n') ==
             std::count(source.begin(), source.end(), '\n'),
         "its lines have moved");
  return 0;
}

#include "opengl/driver.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <string_view>

namespace tenon::opengl {
namespace {

using Extensions = std::set<std::string_view>;

std::string_view as_text(const GLubyte* text) {
  return text != nullptr ? reinterpret_cast<const char*>(text) : "";
}

Extensions extensions_of(const Gl& gl) {
  Extensions extensions;
  const GLint count = gl.integer(GL_NUM_EXTENSIONS);
  for (GLint index = 0; index < count; ++index) {
    extensions.insert(as_text(gl.GetStringi(GL_EXTENSIONS, index)));
  }
  return extensions;
}

bool mentions_any(std::string_view text, std::initializer_list<std::string_view> names) {
  return std::any_of(names.begin(), names.end(),
                     [text](std::string_view name) { return text.find(name) != text.npos; });
}

void load_optional_functions(Driver& driver, FindFunction find, const Extensions& extensions) {
  const auto load_if = [find]<class Type>(bool offered, Type& function, const char* name) {
    if (offered && function == nullptr) {
      function = reinterpret_cast<Type>(find(name));
    }
  };
  const auto has = [&](const char* extension) { return extensions.contains(extension); };
  const bool is_es = driver.dialect.is_es;
  Gl& gl = driver.gl;
  load_if(has("GL_ARB_buffer_storage"), gl.BufferStorage, "glBufferStorage");
  load_if(has("GL_EXT_buffer_storage"), gl.BufferStorage, "glBufferStorageEXT");
  load_if(!is_es, gl.QueryCounter, "glQueryCounter");
  load_if(!is_es, gl.GetQueryObjectui64v, "glGetQueryObjectui64v");
  load_if(has("GL_EXT_disjoint_timer_query"), gl.QueryCounter, "glQueryCounterEXT");
  load_if(has("GL_EXT_disjoint_timer_query"), gl.GetQueryObjectui64v, "glGetQueryObjectui64vEXT");
  load_if(has("GL_ARB_robustness"), gl.GetGraphicsResetStatus, "glGetGraphicsResetStatusARB");
  load_if(has("GL_EXT_robustness"), gl.GetGraphicsResetStatus, "glGetGraphicsResetStatusEXT");
  load_if(has("GL_KHR_robustness"), gl.GetGraphicsResetStatus,
          is_es ? "glGetGraphicsResetStatusKHR" : "glGetGraphicsResetStatus");
  load_if(has("GL_KHR_parallel_shader_compile"), gl.MaxShaderCompilerThreads,
          "glMaxShaderCompilerThreadsKHR");
}

/// Only NVIDIA's extension tells.
uint32_t count_processors(const Driver& driver, const Extensions& extensions) {
  if (extensions.contains("GL_NV_shader_thread_group")) {
    return std::max(driver.gl.integer(GL_SM_COUNT_NV), 1);
  }
  if (driver.is_software) {
    return 4;
  }
  return mentions_any(driver.renderer, {"NVIDIA", "Radeon"}) ? 32 : 8;
}

gpu::Limits limits_of(const Driver& driver, const Extensions& extensions) {
  const Gl& gl = driver.gl;
  const auto count = [&](GLenum key) { return static_cast<uint32_t>(gl.integer(key)); };
  const auto groups = [&](GLuint axis) {
    return static_cast<uint32_t>(gl.integer(GL_MAX_COMPUTE_WORK_GROUP_COUNT, axis));
  };
  const auto threads = [&](GLuint axis) {
    return static_cast<uint32_t>(gl.integer(GL_MAX_COMPUTE_WORK_GROUP_SIZE, axis));
  };
  // OpenGL states no limit, but drivers keep sizes in 32 bits.
  const uint64_t largest_buffer = driver.is_software || sizeof(void*) < 8 ? INT32_MAX : UINT32_MAX;
  GLint64 largest_block = 0;
  gl.GetInteger64v(GL_MAX_SHADER_STORAGE_BLOCK_SIZE, &largest_block);
  return {
      .max_region_bytes = std::min<uint64_t>(largest_block, largest_buffer) / 16 * 16,
      .max_buffer_bytes = largest_buffer,
      .offset_alignment = std::max(count(GL_SHADER_STORAGE_BUFFER_OFFSET_ALIGNMENT), 16U),
      .max_groups = {groups(0), groups(1), groups(2)},
      .max_buffers_per_kernel = std::min(count(GL_MAX_COMPUTE_SHADER_STORAGE_BLOCKS),
                                         count(GL_MAX_SHADER_STORAGE_BUFFER_BINDINGS)),
      .shared_memory_bytes = count(GL_MAX_COMPUTE_SHARED_MEMORY_SIZE),
      .max_threads =
          std::min({count(GL_MAX_COMPUTE_WORK_GROUP_INVOCATIONS), threads(0), threads(1)}),
      .max_loop_iterations = driver.is_software ? gpu::kSoftwareLoopIterations : INT32_MAX,
      .processors = count_processors(driver, extensions),
  };
}

}  // namespace

Driver Driver::inspect(FindFunction find) {
  Driver driver;
  Gl& gl = driver.gl;
  gl.load(find);
  driver.renderer = as_text(gl.GetString(GL_RENDERER));
  driver.version = as_text(gl.GetString(GL_VERSION));

  const bool is_es = driver.version.starts_with("OpenGL ES");
  const GLint version = 100 * gl.integer(GL_MAJOR_VERSION) + 10 * gl.integer(GL_MINOR_VERSION);
  if (version < (is_es ? 310 : 430)) {
    gl.take_error();
    throw Error(
        TENON_ERROR_UNAVAILABLE,
        fmt::format("compute shaders need OpenGL 4.3 or OpenGL ES 3.1, but the context is {}",
                    driver.identity()));
  }
  if (gl.integer(GL_MAX_COMPUTE_WORK_GROUP_SIZE, 0) < gpu::kLargestWorkgroup ||
      gl.integer(GL_MAX_COMPUTE_WORK_GROUP_INVOCATIONS) < gpu::kLargestWorkgroup) {
    throw Error(TENON_ERROR_UNAVAILABLE, fmt::format("{} has no workgroups of {} invocations",
                                                     driver.renderer, gpu::kLargestWorkgroup));
  }
  // ES 3.2 adds `fma` and `precise`.
  driver.dialect = {is_es, static_cast<uint32_t>(std::min(version, is_es ? 320 : 430))};
  driver.is_software = mentions_any(driver.renderer, {"llvmpipe", "softpipe", "SwiftShader"});
  driver.has_program_binaries = gl.integer(GL_NUM_PROGRAM_BINARY_FORMATS) > 0;
  driver.uniform_alignment = std::max(gl.integer(GL_UNIFORM_BUFFER_OFFSET_ALIGNMENT), 16);

  const Extensions extensions = extensions_of(gl);
  load_optional_functions(driver, find, extensions);
  driver.limits = limits_of(driver, extensions);
  return driver;
}

}  // namespace tenon::opengl

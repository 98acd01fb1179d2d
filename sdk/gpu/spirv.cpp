#include "gpu/spirv.hpp"

#define XXH_INLINE_ALL
#include <fmt/core.h>
#include <xxhash.h>

#include <cstring>
#include <shaderc/shaderc.hpp>

namespace tenon::gpu {

std::string digest_of(const Shader& shader) {
  const XXH128_hash_t hash = XXH3_128bits(shader.source.data(), shader.source.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

std::vector<uint32_t> compile_to_spirv(const Shader& shader, bool optimise,
                                       plugin::Context context) {
  const std::string key = fmt::format("spirv-vulkan1.1-{:d}-{}", optimise, digest_of(shader));
  if (const auto cached = context.cache_load(key)) {
    std::vector<uint32_t> words(cached->size() / sizeof(uint32_t));
    std::memcpy(words.data(), cached->data(), words.size() * sizeof(uint32_t));
    return words;
  }

  // Never freed: its tables take long to build, and threads may still use them at exit.
  static const auto* const compiler = new shaderc::Compiler();
  shaderc::CompileOptions options;
  options.SetTargetEnvironment(shaderc_target_env_vulkan, shaderc_env_version_vulkan_1_1);
  options.SetOptimizationLevel(optimise ? shaderc_optimization_level_performance
                                        : shaderc_optimization_level_zero);
  const shaderc::SpvCompilationResult result = compiler->CompileGlslToSpv(
      shader.source, shaderc_compute_shader, shader.name.c_str(), options);
  if (result.GetCompilationStatus() != shaderc_compilation_status_success) {
    throw Error(TENON_ERROR_INTERNAL, "a shader does not compile: " + result.GetErrorMessage());
  }
  std::vector<uint32_t> words(result.begin(), result.end());
  context.cache_store(key, std::as_bytes(std::span(words)));
  return words;
}

}  // namespace tenon::gpu

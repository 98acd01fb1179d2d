#include "gpu/spirv.hpp"

#include <fmt/core.h>

#include <cstring>

namespace tenon::gpu {

std::vector<uint32_t> compile_to_spirv(const Shader& shader, bool optimise, plugin::Context context,
                                       const Shaderc& shaderc) {
  const std::string key = fmt::format("spirv-vulkan1.1-{:d}-{}", optimise, digest_of(shader));
  std::vector<uint32_t> words;
  if (const auto cached = context.cache_load(key)) {
    words.resize(cached->size() / sizeof(uint32_t));
    std::memcpy(words.data(), cached->data(), words.size() * sizeof(uint32_t));
  } else {
    words = shaderc.compile(shader, optimise);
    context.cache_store(key, std::as_bytes(std::span(words)));
  }
  if (shader.inspect) {
    shader.inspect(words);
  }
  return words;
}

}  // namespace tenon::gpu

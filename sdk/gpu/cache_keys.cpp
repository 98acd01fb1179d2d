#include "gpu/cache_keys.hpp"

#define XXH_INLINE_ALL
#include <fmt/core.h>
#include <xxhash.h>

#include "os/library.hpp"
#include "os/path.hpp"

namespace tenon::gpu {

std::string digest_of(const Shader& shader) {
  const XXH128_hash_t hash = XXH3_128bits(shader.source.data(), shader.source.size());
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

std::string identity_of_file_with(void* function) {
  const std::filesystem::path file = os::path_from(os::file_holding(function));
  std::error_code ignored;
  return fmt::format(
      "{}-{}-{}", os::text_of(file.filename()), std::filesystem::file_size(file, ignored),
      static_cast<int64_t>(
          std::filesystem::last_write_time(file, ignored).time_since_epoch().count()));
}

}  // namespace tenon::gpu

#include "sdk/support/disk_cache.hpp"

#include <fmt/core.h>

#include <cstdint>
#include <exception>

#include "sdk/support/files.hpp"
#include "sdk/support/paths.hpp"

namespace tenon {
namespace {

/// Another standard library may hash otherwise, which only makes for misses.
std::string digest_of(std::string_view bytes) {
  return fmt::format("{:016x}", std::hash<std::string_view>()(bytes));
}

/// A file is this, the bytes, and their digest. The whole key is there because names can collide.
std::string entry_header(std::string_view key) {
  return fmt::format("{} {}\n", key.size(), key);
}

}  // namespace

std::optional<std::string> DiskCache::load(std::string_view key) const noexcept {
  try {
    const std::string path = folder_ + "/" + digest_of(key);
    if (folder_.empty() || !path_exists(path)) {
      return std::nullopt;
    }
    std::string content = read_file(path, SIZE_MAX);
    const std::string header = entry_header(key);
    const size_t overhead = header.size() + digest_of("").size();
    if (content.size() < overhead || !content.starts_with(header)) {
      return std::nullopt;
    }
    std::string bytes = content.substr(header.size(), content.size() - overhead);
    return content.ends_with(digest_of(bytes)) ? std::optional(std::move(bytes)) : std::nullopt;
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

bool DiskCache::store(std::string_view key, std::string_view bytes) const noexcept {
  try {
    return !folder_.empty() && replace_file(folder_ + "/" + digest_of(key),
                                            entry_header(key).append(bytes) + digest_of(bytes));
  } catch (const std::exception&) {
    return false;
  }
}

}  // namespace tenon

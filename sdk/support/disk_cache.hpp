// Bytes kept under a key, across processes. Losing them costs only time, so nothing here is an
// error.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace tenon {

class DiskCache {
 public:
  /// Keeps its files in `root`/`kind`; with an empty root it keeps nothing.
  DiskCache(const std::string& root, const char* kind)
      : folder_(root.empty() ? root : root + "/" + kind) {}

  /// A damaged entry is a miss.
  std::optional<std::string> load(std::string_view key) const noexcept;
  /// Returns whether it was stored.
  bool store(std::string_view key, std::string_view bytes) const noexcept;

 private:
  std::string folder_;
};

}  // namespace tenon

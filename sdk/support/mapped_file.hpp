// A whole file, mapped for reading.
#pragma once

#include <cstddef>
#include <span>
#include <string>

namespace tenon {

class MappedFile {
 public:
  /// Throws TENON_ERROR_INVALID_MODEL, with the path and the cause.
  explicit MappedFile(const std::string& path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  /// Empty for an empty file.
  std::span<const std::byte> bytes() const { return bytes_; }
  /// Gives back the memory behind a part, which is read again if it is touched again. Whatever
  /// lies outside this file is left alone.
  void release_pages(std::span<const std::byte> part) const;

 private:
  std::span<const std::byte> bytes_;
};

}  // namespace tenon

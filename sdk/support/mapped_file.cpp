#include "sdk/support/mapped_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdint>

#include "os/file.hpp"
#include "os/memory.hpp"
#include "os/path.hpp"
#include "tenon/common.hpp"

namespace tenon {

MappedFile::MappedFile(const std::string& path) {
  const auto refuse = [&](const std::string& cause) {
    throw Error(TENON_ERROR_INVALID_MODEL, fmt::format("cannot read '{}': {}", path, cause));
  };
  try {
    using Kind = os::FileStatus::Kind;
    const os::File file(os::path_from(path), os::File::Mode::kMap);
    const os::FileStatus status = file.status();
    if (status.kind != Kind::kRegular) {
      refuse(status.kind == Kind::kFolder ? "it is a folder, not a file"
                                          : "it is not a regular file");
    }
    if (status.size > 0) {
      bytes_ = os::map_file(file, status.size);
    }
  } catch (const std::system_error& error) {
    if (error.code() == std::errc::not_enough_memory) {
      throw Error(TENON_ERROR_OUT_OF_MEMORY, fmt::format("no memory is left to map '{}'", path));
    }
    refuse(error.code().message());
  }
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) {
    os::unmap_file(bytes_);
  }
}

void MappedFile::release_pages(std::span<const std::byte> part) const {
  const auto start = reinterpret_cast<uintptr_t>(bytes_.data());
  const size_t offset = reinterpret_cast<uintptr_t>(part.data()) - start;
  if (part.empty() || offset >= bytes_.size() || part.size() > bytes_.size() - offset) {
    return;
  }
  // One read may map a huge page's worth around itself. Kept, those would add up to much of the
  // file.
  constexpr size_t kReach = os::kHugePageBytes;
  const size_t first = offset / kReach * kReach;
  const size_t end = std::min((offset + part.size() + kReach - 1) / kReach * kReach, bytes_.size());
  os::drop_pages(bytes_.subspan(first, end - first));
}

}  // namespace tenon

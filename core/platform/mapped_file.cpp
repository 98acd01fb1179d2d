#include "core/platform/mapped_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdint>

#include "core/base/error.hpp"
#include "core/platform/descriptor.hpp"

namespace tenon {

MappedFile::MappedFile(const std::string& path) {
  const auto refuse = [&](const std::string& cause) {
    fail(TENON_ERROR_INVALID_MODEL, "cannot read '{}': {}", path, cause);
  };
  // Without O_NONBLOCK, opening a pipe would wait for a writer.
  const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat status {};
  if (!file || ::fstat(file.get(), &status) != 0) {
    refuse(last_system_error());
  }
  if (!S_ISREG(status.st_mode)) {
    refuse(S_ISDIR(status.st_mode) ? "it is a folder, not a file" : "it is not a regular file");
  }
  const auto size = static_cast<size_t>(status.st_size);
  if (size == 0) {
    return;
  }
  const void* start = ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (start == MAP_FAILED) {
    refuse(last_system_error());
  }
  bytes_ = {static_cast<const std::byte*>(start), size};
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) {
    ::munmap(const_cast<std::byte*>(bytes_.data()), bytes_.size());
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
  constexpr size_t kReach = size_t{2} << 20;
  const size_t first = offset / kReach * kReach;
  const size_t end = std::min((offset + part.size() + kReach - 1) / kReach * kReach, bytes_.size());
  ::madvise(const_cast<std::byte*>(bytes_.data() + first), end - first, MADV_DONTNEED);
}

}  // namespace tenon

#include "os/file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>

#include "os/posix/calls.hpp"

namespace tenon::os {
namespace {

namespace fs = std::filesystem;

int flags_for(File::Mode mode) {
  switch (mode) {
    case File::Mode::kRead:
      return O_RDONLY;
    case File::Mode::kMap:
      return O_RDONLY | O_NONBLOCK;
    case File::Mode::kLock:
      return O_RDWR | O_CREAT | O_NOFOLLOW;
    default:
      return O_WRONLY | O_CREAT | O_EXCL;
  }
}

int open_descriptor(const fs::path& path, int flags, mode_t rights = 0) {
  const int descriptor =
      uninterrupted([&] { return ::open(path.c_str(), flags | O_CLOEXEC, rights); });
  if (descriptor < 0) {
    throw_last_error();
  }
  return descriptor;
}

FileStatus status_from(const struct stat& status) {
#ifdef __APPLE__
  const timespec& changed = status.st_ctimespec;
#else
  const timespec& changed = status.st_ctim;
#endif
  using Kind = FileStatus::Kind;
  const Kind otherwise = S_ISDIR(status.st_mode) ? Kind::kFolder : Kind::kOther;
  return {S_ISREG(status.st_mode) ? Kind::kRegular : otherwise,
          static_cast<uint64_t>(status.st_size),
          std::to_string(status.st_dev) + ":" + std::to_string(status.st_ino),
          std::to_string(changed.tv_sec) + "." + std::to_string(changed.tv_nsec)};
}

bool lock(const File& file, int kind) {
  return uninterrupted([&] { return ::flock(descriptor_of(file), kind); }) == 0;
}

}  // namespace

bool write_all(int descriptor, std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const auto count =
        uninterrupted([&] { return ::write(descriptor, bytes.data(), bytes.size()); });
    if (count <= 0) {
      return false;
    }
    bytes = bytes.subspan(static_cast<size_t>(count));
  }
  return true;
}

File::File(const fs::path& path, Mode mode)
    : native_(open_descriptor(path, flags_for(mode), mode == Mode::kNewPrivate ? 0600 : 0666)) {}

File::~File() {
  if (native_ != kClosed) {
    ::close(descriptor_of(*this));
  }
}

FileStatus File::status() const {
  struct stat status {};
  if (::fstat(descriptor_of(*this), &status) != 0) {
    throw_last_error();
  }
  return status_from(status);
}

size_t File::read(std::span<char> buffer) const {
  const auto count =
      uninterrupted([&] { return ::read(descriptor_of(*this), buffer.data(), buffer.size()); });
  if (count < 0) {
    throw_last_error();
  }
  return static_cast<size_t>(count);
}

void File::write(std::span<const std::byte> bytes) const {
  if (!write_all(descriptor_of(*this), bytes)) {
    throw_last_error();
  }
}

void File::sync() const {
#ifdef __APPLE__
  // There, fsync leaves the data in the drive's cache.
  if (::fcntl(descriptor_of(*this), F_FULLFSYNC) == 0) {
    return;
  }
#endif
  // Some file systems cannot do it for a folder.
  if (::fsync(descriptor_of(*this)) != 0 && errno != EINVAL && errno != ENOTSUP) {
    throw_last_error();
  }
}

bool File::lock_shared() const {
  return lock(*this, LOCK_SH);
}

bool File::try_lock_exclusive() const {
  return lock(*this, LOCK_EX | LOCK_NB);
}

FileStatus status_of(const fs::path& path) {
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0) {
    throw_last_error();
  }
  return status_from(status);
}

void sync_path(const fs::path& path) {
  File(path, File::Mode::kRead).sync();
}

void rename_over(const fs::path& from, const fs::path& to) {
  if (::rename(from.c_str(), to.c_str()) != 0) {
    throw_last_error();
  }
}

bool try_hard_link(const fs::path& file, const fs::path& link) {
  return ::link(file.c_str(), link.c_str()) == 0;
}

File lock_folder(const fs::path& folder) {
  File opened(open_descriptor(folder, O_RDONLY | O_DIRECTORY));
  lock(opened, LOCK_EX);  // where there are no locks, one writer is still safe
  return opened;
}

}  // namespace tenon::os

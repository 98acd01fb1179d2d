// Open files, locks, and replacement in one step. Failures are std::system_error.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <system_error>
#include <utility>

namespace tenon::os {

struct FileStatus {
  enum class Kind { kRegular, kFolder, kOther };

  Kind kind = Kind::kOther;
  uint64_t size = 0;
  /// The same under each name of one file.
  std::string id;
  /// When it last changed. Unlike the time of writing, copying and unpacking do not put this back.
  std::string change_time;
};

/// No child process inherits it, and it may be renamed while it is open.
class File {
 public:
  enum class Mode {
    kRead,
    kMap,         // as kRead, but it does not wait for the writer of a pipe
    kNew,         // to write a file that does not exist yet
    kNewPrivate,  // the same, for this user's eyes only
    kLock,        // it is made if need be, and a link is not followed
  };
  /// A descriptor or a HANDLE.
  using Native = intptr_t;

  File(const std::filesystem::path& path, Mode mode);
  explicit File(Native native) : native_(native) {}
  File(File&& other) noexcept : native_(std::exchange(other.native_, kClosed)) {}
  File& operator=(File&& other) noexcept {
    std::swap(native_, other.native_);
    return *this;
  }
  ~File();

  Native native() const { return native_; }
  FileStatus status() const;
  /// Returns the number of bytes read, which is 0 at the end.
  size_t read(std::span<char> buffer) const;
  void write(std::span<const std::byte> bytes) const;
  /// Returns once the contents would survive a power cut.
  void sync() const;

  // Locks hold between threads as between processes, until the file is closed. Only the first
  // waits. Both return whether they got the lock.
  bool lock_shared() const;
  bool try_lock_exclusive() const;

 private:
  static constexpr Native kClosed = -1;

  Native native_;
};

FileStatus status_of(const std::filesystem::path& path);
/// Returns once a file's contents, or a folder's names, would survive a power cut.
void sync_path(const std::filesystem::path& path);
/// Whoever opens `to` gets the old file or the new. Windows refuses while the old stays in use.
void rename_over(const std::filesystem::path& from, const std::filesystem::path& to);
/// False where the file system has no hard links.
bool try_hard_link(const std::filesystem::path& file, const std::filesystem::path& link);
/// Waits for whoever else has locked the folder. The lock lasts as long as the result, and so does
/// any file that it needs there, whose name starts with a dot.
File lock_folder(const std::filesystem::path& folder);

}  // namespace tenon::os

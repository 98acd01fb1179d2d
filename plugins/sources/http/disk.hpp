// What the cache needs of a file system beyond <filesystem>: locks, syncs and safe names.
#pragma once

#include <chrono>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "os/file.hpp"
#include "os/path.hpp"
#include "tenon/common.hpp"

namespace tenon::http {

namespace fs = std::filesystem;
using os::path_from;
using os::text_of;

/// A folder is full, read-only or missing.
class WriteError : public Error {
 public:
  WriteError(const fs::path& path, const std::error_code& cause);
};

void require_written(const fs::path& path, const std::error_code& error);
/// For a stream that has just been written to.
void require_written(const fs::path& path, const std::ios& stream);

/// The cache names all its files by ids, so no URL, model or server can choose a path.
std::string id_of(std::string_view text);
std::string random_id();
bool is_id(std::string_view text);

/// These three take a path that is missing or unreadable as empty, and never follow a link.
std::vector<fs::path> children_of(const fs::path& folder);
fs::file_type type_of(const fs::path& path);
uint64_t size_of(const fs::path& file);

/// Nine tenths of what is free, which leaves the machine able to work.
uint64_t usable_space_in(const fs::path& folder);
/// The time since the last write.
fs::file_time_type::duration age_of(const fs::path& path);
void remove_if_possible(const fs::path& path);
/// Returns once a file's contents, or a folder's names, would survive a power cut.
void sync_to_disk(const fs::path& path);

/// Holds between threads as between processes, and ends with its process.
class FileLock {
 public:
  /// Both make the file, and give null if it cannot be locked or is no plain file. Only the first
  /// waits. The holder of an exclusive lock may remove the file.
  static std::unique_ptr<FileLock> share(const fs::path& path);
  static std::unique_ptr<FileLock> try_exclusive(const fs::path& path);

  explicit FileLock(os::File file) : file_(std::move(file)) {}

 private:
  static std::unique_ptr<FileLock> acquire(const fs::path& path, bool exclusive);

  os::File file_;
};

/// A private folder among the system's temporary files, for downloads that are not to be kept.
class ScratchFolder {
 public:
  ScratchFolder();
  ~ScratchFolder();

  const fs::path& path() const { return path_; }

 private:
  fs::path path_;
  std::unique_ptr<FileLock> lock_;
};

}  // namespace tenon::http

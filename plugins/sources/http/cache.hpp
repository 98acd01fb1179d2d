// The downloads on disk. Each has a folder, named by the id of its URL:
//
//   manifest      the files of the good copy; replacing it is what commits a new one
//   ID            a complete file, which never changes
//   ID.part       an unfinished file, with its validator in ID.resume
//   lock          shared by all who use the folder
//
// Files are removed only under the exclusive lock, for which nobody waits: the last to leave tidies
// up. So loads never wait for each other, and a process may die at any point.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "manifest.hpp"
#include "tenon/plugin/source.hpp"

namespace tenon::http {

/// The same for the spellings of a URL that differ in login, fragment or a final slash.
std::string key_of(const std::string& url);

/// A model and a lone file of the same URL are kept apart.
enum class Subject { kModel, kLoneFile };

class Cache {
 public:
  /// A limit of 0 is none.
  Cache(fs::path root, uint64_t byte_limit) : root_(std::move(root)), byte_limit_(byte_limit) {}

  bool has_room_for(uint64_t bytes) const { return byte_limit_ == 0 || bytes <= byte_limit_; }
  fs::path folder_of(const std::string& url, Subject subject) const;

  /// The most recently used first.
  std::vector<plugin::CachedDownload> list() const;
  /// `url` may also be as it is listed.
  void clear(const std::optional<std::string>& url) const;
  /// Evicts the least recently used down to the limit, but neither `spared` nor any in use.
  void trim(const fs::path& spared) const;

 private:
  std::vector<fs::path> folders_by_last_use() const;

  fs::path root_;
  uint64_t byte_limit_;
};

/// One download's folder, whose files stay for as long as this object does.
class CacheEntry {
 public:
  /// An entry that cannot be written can still be read.
  CacheEntry(Cache cache, const std::string& url, Subject subject, bool create);
  ~CacheEntry();

  const fs::path& folder() const { return folder_; }
  /// The good copy as it was at the start, if all its files are there.
  const std::optional<Manifest>& copy() const { return copy_; }

  void require_writable() const;
  /// Makes these files of the folder the good copy.
  void commit(std::map<std::string, StoredFile> files);
  void mark_used() const;

 private:
  void lock(bool create);

  Cache cache_;
  std::string shown_url_;
  fs::path folder_;
  std::unique_ptr<FileLock> lock_;
  std::error_code why_unlocked_;
  std::optional<Manifest> copy_;
  bool committed_ = false;
};

}  // namespace tenon::http

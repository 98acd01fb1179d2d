#include "cache.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <set>

#include "partial_file.hpp"
#include "support/url.hpp"

namespace tenon::http {
namespace {

constexpr const char* kManifestFile = "manifest";
constexpr const char* kLockFile = "lock";
constexpr std::chrono::days kPartialLifetime{7};

int64_t seconds_since_1970(fs::file_time_type::duration ago = {}) {
  const auto time = std::chrono::system_clock::now().time_since_epoch() - ago;
  return std::chrono::floor<std::chrono::seconds>(time).count();
}

fs::file_time_type::duration time_unused(const fs::path& folder) {
  const fs::path manifest = folder / kManifestFile;
  return age_of(type_of(manifest) == fs::file_type::regular ? manifest : folder);
}

uint64_t bytes_in(const fs::path& folder) {
  uint64_t sum = 0;
  for (const fs::path& file : children_of(folder)) {
    sum += size_of(file);
  }
  return sum;
}

std::optional<Manifest> complete_copy_in(const fs::path& folder) {
  std::optional<Manifest> manifest = read_manifest(folder / kManifestFile);
  const auto is_there = [&folder](const auto& entry) {
    const fs::path path = folder / entry.second.name;
    return type_of(path) == fs::file_type::regular && size_of(path) == entry.second.byte_count;
  };
  if (manifest && !std::all_of(manifest->files.begin(), manifest->files.end(), is_there)) {
    manifest.reset();
  }
  return manifest;
}

std::set<fs::path> files_worth_keeping(const fs::path& folder) {
  std::set<fs::path> wanted;
  if (const std::optional<Manifest> manifest = read_manifest(folder / kManifestFile)) {
    for (const auto& [key, file] : manifest->files) {
      wanted.insert(folder / file.name);
    }
  } else if (type_of(folder / kManifestFile) != fs::file_type::not_found) {
    // The fault may be this process's, such as a lack of descriptors.
    const std::vector<fs::path> files = children_of(folder);
    wanted.insert(files.begin(), files.end());
  }
  for (fs::path& file : children_of(folder)) {
    if (file.extension() == kPartExtension && age_of(file) < kPartialLifetime) {
      wanted.insert(file);
      wanted.insert(file.replace_extension(kResumeExtension));
    }
  }
  return wanted;
}

enum class Sweep { kLeftovers, kEverything };

/// Does nothing to a folder that is in use.
void sweep(const fs::path& folder, Sweep what) {
  const fs::path lock_file = folder / kLockFile;
  std::unique_ptr<FileLock> lock = FileLock::try_exclusive(lock_file);
  if (lock == nullptr) {
    return;
  }
  std::error_code error;
  if (what == Sweep::kEverything) {
    fs::remove(folder / kManifestFile, error);
  }
  const std::set<fs::path> wanted =
      what == Sweep::kEverything ? std::set<fs::path>() : files_worth_keeping(folder);
  for (const fs::path& file : children_of(folder)) {
    // The cache may have been pointed at a folder that holds other things too.
    if (is_id(text_of(file.stem())) && !wanted.contains(file)) {
      fs::remove(file, error);
    }
  }
  if (children_of(folder) == std::vector{lock_file}) {
    if (!fs::remove(lock_file, error)) {
      lock.reset();  // Windows removes it only when nobody has it open
      fs::remove(lock_file, error);
    }
    fs::remove(folder, error);
  }
}

}  // namespace

std::string key_of(const std::string& url) {
  std::string plain = without_login(url);
  const size_t path_end = std::min(plain.find('?'), plain.size());
  if (path_end > 0 && plain[path_end - 1] == '/') {
    plain.erase(path_end - 1, 1);
  }
  return id_of(plain);
}

fs::path Cache::folder_of(const std::string& url, Subject subject) const {
  const std::string key = key_of(url);
  return root_ / (subject == Subject::kLoneFile ? id_of(key + " file") : key);
}

std::vector<fs::path> Cache::folders_by_last_use() const {
  std::multimap<fs::file_time_type::duration, fs::path> by_age;
  for (const fs::path& folder : children_of(root_)) {
    if (is_id(text_of(folder.filename())) && type_of(folder) == fs::file_type::directory &&
        type_of(folder / kLockFile) == fs::file_type::regular) {
      by_age.emplace(time_unused(folder), folder);
    }
  }
  std::vector<fs::path> folders;
  folders.reserve(by_age.size());
  for (auto& [age, folder] : by_age) {
    folders.push_back(std::move(folder));
  }
  return folders;
}

std::vector<plugin::CachedDownload> Cache::list() const {
  std::vector<plugin::CachedDownload> downloads;
  for (const fs::path& folder : folders_by_last_use()) {
    if (const std::optional<Manifest> copy = complete_copy_in(folder)) {
      const int64_t used_at = std::max(copy->saved_at, seconds_since_1970(time_unused(folder)));
      downloads.push_back({copy->url, copy->byte_count(), copy->saved_at, used_at});
    }
  }
  return downloads;
}

void Cache::clear(const std::optional<std::string>& url) const {
  for (const fs::path& folder : folders_by_last_use()) {
    const std::optional<Manifest> manifest = read_manifest(folder / kManifestFile);
    if (!url || folder == folder_of(*url, Subject::kModel) ||
        folder == folder_of(*url, Subject::kLoneFile) || (manifest && manifest->url == *url)) {
      // If it is in use, its last user finds no manifest and removes the rest.
      std::error_code error;
      fs::remove(folder / kManifestFile, error);
      require_written(folder, error);
      sweep(folder, Sweep::kEverything);
    }
  }
}

void Cache::trim(const fs::path& spared) const {
  std::vector<fs::path> folders = folders_by_last_use();
  uint64_t total = 0;
  for (const fs::path& folder : folders) {
    sweep(folder, Sweep::kLeftovers);
    total += bytes_in(folder);
  }
  std::erase(folders, spared);
  for (; !folders.empty() && !has_room_for(total); folders.pop_back()) {
    total -= std::min(total, bytes_in(folders.back()));
    sweep(folders.back(), Sweep::kEverything);
    total += bytes_in(folders.back());
  }
}

CacheEntry::CacheEntry(Cache cache, const std::string& url, Subject subject, bool create)
    : cache_(std::move(cache)),
      shown_url_(without_secrets(url)),
      folder_(cache_.folder_of(url, subject)) {
  if (type_of(folder_) == fs::file_type::symlink) {
    why_unlocked_ = std::make_error_code(std::errc::not_a_directory);
    return;
  }
  lock(create);
  copy_ = complete_copy_in(folder_);
}

void CacheEntry::lock(bool create) {
  // The last user of an empty folder removes it, perhaps between these two steps.
  constexpr int kMostTries = 20;
  for (int tries = 0; tries < kMostTries && lock_ == nullptr; ++tries) {
    if (create) {
      fs::create_directories(folder_, why_unlocked_);
    }
    lock_ = FileLock::share(folder_ / kLockFile);
  }
  if (lock_ == nullptr && !why_unlocked_) {
    why_unlocked_ = {errno != 0 ? errno : ENOLCK, std::generic_category()};
  }
}

CacheEntry::~CacheEntry() {
  if (lock_ == nullptr) {
    return;
  }
  lock_.reset();
  try {
    sweep(folder_, Sweep::kLeftovers);
    // The remains of a failed download are no reason to evict a good one.
    if (committed_) {
      cache_.trim(folder_);
    }
  } catch (const std::bad_alloc&) {
    // The next load tidies up.
  }
}

void CacheEntry::require_writable() const {
  if (lock_ == nullptr) {
    throw WriteError(folder_, why_unlocked_);
  }
}

void CacheEntry::commit(std::map<std::string, StoredFile> files) {
  const Manifest manifest{shown_url_, seconds_since_1970(), std::move(files)};
  if (!cache_.has_room_for(manifest.byte_count())) {
    throw Error(TENON_ERROR_UNAVAILABLE,
                fmt::format("its {} bytes are more than cache.max_mb", manifest.byte_count()));
  }
  for (const auto& [key, file] : manifest.files) {
    if (!copy_ || !copy_->files.contains(key) || copy_->files.at(key).name != file.name) {
      sync_to_disk(folder_ / file.name);
    }
  }
  write_manifest(folder_ / kManifestFile, manifest);
  committed_ = true;
}

void CacheEntry::mark_used() const {
  std::error_code ignored;
  fs::last_write_time(folder_ / kManifestFile, fs::file_time_type::clock::now(), ignored);
}

}  // namespace tenon::http

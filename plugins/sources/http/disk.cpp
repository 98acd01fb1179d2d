#include "disk.hpp"

#include <fmt/core.h>

#include <boost/uuid/name_generator_sha1.hpp>
#include <boost/uuid/random_generator.hpp>
#include <boost/uuid/uuid_io.hpp>
#include <cerrno>

namespace tenon::http {
namespace {

constexpr std::string_view kScratchPrefix = "tenon-download-";

std::error_code last_system_error() {
  return {errno, std::generic_category()};
}

/// Removes what killed processes have left. A young folder may be just about to get its lock.
void remove_abandoned_scratch(const fs::path& parent) {
  for (const fs::path& folder : children_of(parent)) {
    const std::string name = text_of(folder.filename());
    if (name.starts_with(kScratchPrefix) && is_id(name.substr(kScratchPrefix.size())) &&
        type_of(folder) == fs::file_type::directory && age_of(folder) > std::chrono::minutes(1) &&
        FileLock::try_exclusive(folder / "lock") != nullptr) {
      remove_if_possible(folder);
    }
  }
}

}  // namespace

WriteError::WriteError(const fs::path& path, const std::error_code& cause)
    : Error(TENON_ERROR_UNAVAILABLE,
            fmt::format("cannot write '{}': {}", text_of(path), cause.message())) {}

void require_written(const fs::path& path, const std::error_code& error) {
  if (error) {
    throw WriteError(path, error);
  }
}

void require_written(const fs::path& path, const std::ios& stream) {
  if (stream.fail()) {
    throw WriteError(path, last_system_error());
  }
}

std::string id_of(std::string_view text) {
  // A cryptographic hash, so that nobody can make up a URL with the id of another.
  const boost::uuids::name_generator_sha1 generator(boost::uuids::ns::url());
  return to_string(generator(text.data(), text.size()));
}

std::string random_id() {
  return to_string(boost::uuids::random_generator()());
}

bool is_id(std::string_view text) {
  return text.size() == 36 && text[8] == '-' &&
         text.find_first_not_of("0123456789abcdef-") == std::string_view::npos;
}

std::vector<fs::path> children_of(const fs::path& folder) {
  std::error_code ignored;
  return os::children_of(folder, ignored);
}

fs::file_type type_of(const fs::path& path) {
  std::error_code ignored;
  return fs::symlink_status(path, ignored).type();
}

uint64_t size_of(const fs::path& file) {
  std::error_code error;
  const uint64_t size = type_of(file) == fs::file_type::regular ? fs::file_size(file, error) : 0;
  return error ? 0 : size;
}

uint64_t usable_space_in(const fs::path& folder) {
  std::error_code error;
  const fs::space_info space = fs::space(folder, error);
  // Some network file systems report no size.
  return error || space.capacity == 0 ? INT64_MAX : space.available / 10 * 9;
}

fs::file_time_type::duration age_of(const fs::path& path) {
  std::error_code error;
  const fs::file_time_type written = fs::last_write_time(path, error);
  return error ? fs::file_time_type::duration::zero() : fs::file_time_type::clock::now() - written;
}

void remove_if_possible(const fs::path& path) {
  try {
    if (type_of(path) == fs::file_type::directory) {
      for (const fs::path& child : children_of(path)) {
        remove_if_possible(child);
      }
    }
    std::error_code ignored;
    fs::remove(path, ignored);
  } catch (const std::bad_alloc&) {
    // Destructors call this.
  }
}

void sync_to_disk(const fs::path& path) {
  try {
    os::sync_path(path);
  } catch (const std::system_error& error) {
    throw WriteError(path, error.code());
  }
}

std::unique_ptr<FileLock> FileLock::share(const fs::path& path) {
  return acquire(path, false);
}

std::unique_ptr<FileLock> FileLock::try_exclusive(const fs::path& path) {
  return acquire(path, true);
}

std::unique_ptr<FileLock> FileLock::acquire(const fs::path& path, bool exclusive) {
  try {
    os::File file(path, os::File::Mode::kLock);
    const bool locked = exclusive ? file.try_lock_exclusive() : file.lock_shared();
    // A lock on a file that its last holder has removed would keep nobody out.
    const os::FileStatus status = file.status();
    const bool holds = locked && status.kind == os::FileStatus::Kind::kRegular &&
                       status.id == os::status_of(path).id;
    return holds ? std::make_unique<FileLock>(std::move(file)) : nullptr;
  } catch (const std::system_error&) {
    return nullptr;
  }
}

ScratchFolder::ScratchFolder() {
  std::error_code error;
  const fs::path parent = fs::temp_directory_path(error);
  require_written("the temporary folder", error);
  remove_abandoned_scratch(parent);
  path_ = parent / (std::string(kScratchPrefix) + random_id());
  fs::create_directory(path_, error);
  require_written(path_, error);
  fs::permissions(path_, fs::perms::owner_all, error);
  lock_ = FileLock::share(path_ / "lock");
}

ScratchFolder::~ScratchFolder() {
  lock_.reset();
  remove_if_possible(path_);
}

}  // namespace tenon::http

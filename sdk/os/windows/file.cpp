#include "os/file.hpp"

#include <algorithm>

#include "os/windows/calls.hpp"

namespace tenon::os {
namespace {

namespace fs = std::filesystem;

constexpr size_t kLongestTransfer = size_t{1} << 30;
constexpr DWORD kRetryPauseMs = 10;
/// Another reader, or a virus scanner, may hold a file for a moment.
constexpr int kRetries = 50;

File open_shared(const fs::path& path, DWORD access, DWORD disposition, DWORD flags = 0) {
  constexpr DWORD kShareAll = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
  return owned(
      ::CreateFileW(path.c_str(), access, kShareAll, nullptr, disposition, flags, nullptr));
}

File open_as(const fs::path& path, File::Mode mode) {
  switch (mode) {
    case File::Mode::kRead:
      return open_shared(path, GENERIC_READ, OPEN_EXISTING);
    case File::Mode::kMap:  // a folder opens too, so that its status tells what it is
      return open_shared(path, GENERIC_READ, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS);
    case File::Mode::kLock:
      return open_shared(path, GENERIC_READ | GENERIC_WRITE, OPEN_ALWAYS,
                         FILE_FLAG_OPEN_REPARSE_POINT);
    default:  // who may read it is for its folder to say
      return open_shared(path, GENERIC_WRITE, CREATE_NEW);
  }
}

bool lock(const File& file, DWORD flags) {
  // These locks bar reading and writing, so this one covers a byte far past the end.
  OVERLAPPED place{};
  place.OffsetHigh = 1;
  return ::LockFileEx(handle_of(file), flags, 0, 1, 0, &place) != FALSE;
}

bool was_in_use() {
  const DWORD error = ::GetLastError();
  return error == ERROR_SHARING_VIOLATION || error == ERROR_ACCESS_DENIED;
}

}  // namespace

File open_for_status(const fs::path& path) {
  return open_shared(path, FILE_READ_ATTRIBUTES, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS);
}

bool write_all(HANDLE handle, std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const auto size = static_cast<DWORD>(std::min(bytes.size(), kLongestTransfer));
    DWORD count = 0;
    if (::WriteFile(handle, bytes.data(), size, &count, nullptr) == FALSE || count == 0) {
      return false;
    }
    bytes = bytes.subspan(count);
  }
  return true;
}

File::File(const fs::path& path, Mode mode) : File(open_as(path, mode)) {}

File::~File() {
  if (native_ != kClosed) {
    ::CloseHandle(handle_of(*this));
  }
}

FileStatus File::status() const {
  const HANDLE handle = handle_of(*this);
  if (::GetFileType(handle) != FILE_TYPE_DISK) {
    return {};
  }
  BY_HANDLE_FILE_INFORMATION file{};
  FILE_BASIC_INFO times{};
  check_call(::GetFileInformationByHandle(handle, &file));
  check_call(::GetFileInformationByHandleEx(handle, FileBasicInfo, &times, sizeof times));
  const auto joined = [](uint64_t high, uint64_t low) { return high << 32 | low; };
  const bool is_folder = (file.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) != 0;
  // FAT keeps no time of change.
  return {is_folder ? FileStatus::Kind::kFolder : FileStatus::Kind::kRegular,
          joined(file.nFileSizeHigh, file.nFileSizeLow),
          std::to_string(file.dwVolumeSerialNumber) + ":" +
              std::to_string(joined(file.nFileIndexHigh, file.nFileIndexLow)),
          std::to_string(std::max(times.ChangeTime.QuadPart, times.LastWriteTime.QuadPart))};
}

size_t File::read(std::span<char> buffer) const {
  const auto size = static_cast<DWORD>(std::min(buffer.size(), kLongestTransfer));
  DWORD count = 0;
  check_call(::ReadFile(handle_of(*this), buffer.data(), size, &count, nullptr) != FALSE ||
             ::GetLastError() == ERROR_BROKEN_PIPE);
  return count;
}

void File::write(std::span<const std::byte> bytes) const {
  check_call(write_all(handle_of(*this), bytes));
}

void File::sync() const {
  check_call(::FlushFileBuffers(handle_of(*this)));
}

bool File::lock_shared() const {
  return lock(*this, 0);
}

bool File::try_lock_exclusive() const {
  return lock(*this, LOCKFILE_EXCLUSIVE_LOCK | LOCKFILE_FAIL_IMMEDIATELY);
}

FileStatus status_of(const fs::path& path) {
  return open_for_status(path).status();
}

// A folder needs nothing, since rename_over() writes through.
void sync_path(const fs::path& path) {
  if (status_of(path).kind != FileStatus::Kind::kFolder) {
    open_shared(path, GENERIC_WRITE, OPEN_EXISTING).sync();
  }
}

void rename_over(const fs::path& from, const fs::path& to) {
  constexpr DWORD kFlags = MOVEFILE_REPLACE_EXISTING | MOVEFILE_WRITE_THROUGH;
  for (int retry = 0; ::MoveFileExW(from.c_str(), to.c_str(), kFlags) == FALSE; ++retry) {
    check_call(was_in_use() && retry < kRetries);
    ::Sleep(kRetryPauseMs);
  }
}

bool try_hard_link(const fs::path& file, const fs::path& link) {
  return ::CreateHardLinkW(link.c_str(), file.c_str(), nullptr) != FALSE;
}

// A folder cannot be locked, so a file in it is opened for nobody to share.
File lock_folder(const fs::path& folder) {
  const fs::path path = folder / ".tenon-lock";
  for (int refusals = 0;; ::Sleep(kRetryPauseMs)) {
    const HANDLE handle = ::CreateFileW(path.c_str(), GENERIC_WRITE, 0, nullptr, OPEN_ALWAYS,
                                        FILE_FLAG_DELETE_ON_CLOSE, nullptr);
    if (handle != INVALID_HANDLE_VALUE) {
      return owned(handle);
    }
    // Access is denied while the last holder's file is being removed, but also for good.
    check_call(::GetLastError() == ERROR_SHARING_VIOLATION ||
               (was_in_use() && ++refusals < kRetries));
  }
}

}  // namespace tenon::os

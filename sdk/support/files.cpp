#include "sdk/support/files.hpp"

#include <fmt/core.h>

#include <array>
#include <random>

#include "os/file.hpp"
#include "os/path.hpp"
#include "tenon/common.hpp"

namespace tenon {
namespace {

[[noreturn]] void fail_to_read(const std::string& path, const std::string& cause) {
  throw Error(TENON_ERROR_INVALID_ARGUMENT, fmt::format("cannot read '{}': {}", path, cause));
}

std::string read_whole(const std::string& path, os::File::Mode mode, size_t most_bytes) {
  try {
    const os::File file(os::path_from(path), mode);
    if (mode == os::File::Mode::kMap && file.status().kind != os::FileStatus::Kind::kRegular) {
      fail_to_read(path, "it is not a regular file");
    }
    std::string content;
    std::array<char, 16384> chunk{};
    while (content.size() <= most_bytes) {
      const size_t count = file.read(chunk);
      if (count == 0) {
        return content;
      }
      content.append(chunk.data(), count);
    }
  } catch (const std::system_error& error) {
    fail_to_read(path, error.code().message());
  }
  fail_to_read(path, fmt::format("it is longer than {} bytes", most_bytes));
}

}  // namespace

std::string read_file(const std::string& path, size_t most_bytes) {
  return read_whole(path, os::File::Mode::kMap, most_bytes);
}

std::string read_file_or_pipe(const std::string& path, size_t most_bytes) {
  return read_whole(path, os::File::Mode::kRead, most_bytes);
}

bool replace_file(const std::string& path, std::string_view content) {
  const std::filesystem::path target = os::path_from(path);
  std::error_code ignored;
  std::filesystem::create_directories(target.parent_path(), ignored);
  std::random_device random;
  const std::filesystem::path draft =
      os::path_from(fmt::format("{}.{:08x}{:08x}", path, random(), random()));
  try {
    os::File(draft, os::File::Mode::kNewPrivate).write(std::as_bytes(std::span(content)));
    os::rename_over(draft, target);
    return true;
  } catch (const std::system_error&) {
    std::filesystem::remove(draft, ignored);
    return false;
  }
}

std::string file_identity(const std::string& path) {
  try {
    const os::FileStatus status = os::status_of(os::path_from(path));
    if (status.kind == os::FileStatus::Kind::kRegular) {
      return fmt::format("{}:{}:{}", status.id, status.size, status.change_time);
    }
  } catch (const std::system_error& error) {
    fail_to_read(path, error.code().message());
  }
  fail_to_read(path, "it is not a regular file");
}

}  // namespace tenon

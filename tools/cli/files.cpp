#include "tools/cli/files.hpp"

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <memory>

#include "os/file.hpp"
#include "os/path.hpp"
#include "tools/cli/text.hpp"

namespace tenon::cli {
namespace {

namespace fs = std::filesystem;

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

}  // namespace

std::string read_file(const std::string& path) {
  std::error_code ignored;
  const fs::file_status status = fs::status(os::path_from(path), ignored);
  if (fs::is_character_file(status) || fs::is_block_file(status)) {
    bad_input("cannot read {}: it is a device, not a file", path);
  }
  const File file(std::fopen(path.c_str(), "rb"));
  std::string contents;
  std::array<char, 1 << 16> block{};
  while (file && std::feof(file.get()) == 0 && std::ferror(file.get()) == 0) {
    contents.append(block.data(), std::fread(block.data(), 1, block.size(), file.get()));
  }
  if (!file || std::ferror(file.get()) != 0) {
    bad_input("cannot read {}: {}", path, std::strerror(errno));
  }
  return contents;
}

void write_file(const std::string& path, std::string_view contents) {
  const File file(std::fopen(path.c_str(), "wb"));
  if (!file || std::fwrite(contents.data(), 1, contents.size(), file.get()) != contents.size() ||
      std::fflush(file.get()) != 0) {
    bad_input("cannot write {}: {}", path, std::strerror(errno));
  }
}

void replace_file(const std::string& path, std::string_view contents) {
  const auto remove_file = [&path] {
    if (std::error_code ignored;
        !fs::is_directory(fs::symlink_status(os::path_from(path), ignored))) {
      fs::remove(os::path_from(path), ignored);
    }
  };
  remove_file();
  try {
    os::File(os::path_from(path), os::File::Mode::kNew).write(std::as_bytes(std::span(contents)));
  } catch (const std::system_error& error) {
    remove_file();
    bad_input("cannot write {}: {}", path, error.code().message());
  }
}

void create_folder(const std::string& path) {
  std::error_code error;
  fs::create_directories(os::path_from(path), error);
  if (error) {
    bad_input("cannot create the folder {}: {}", path, error.message());
  }
}

bool path_exists(const std::string& path) {
  std::error_code ignored;
  return fs::exists(os::path_from(path), ignored);
}

bool is_file(const std::string& path) {
  std::error_code ignored;
  return fs::is_regular_file(os::path_from(path), ignored);
}

bool is_folder(const std::string& path) {
  std::error_code ignored;
  return fs::is_directory(os::path_from(path), ignored);
}

std::string path_in(const std::string& folder, const std::string& name) {
  return os::text_of(os::path_from(folder) / os::path_from(name));
}

}  // namespace tenon::cli

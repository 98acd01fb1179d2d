#include "tools/cli/files.hpp"

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <memory>

#include "os/path.hpp"
#include "tools/cli/text.hpp"

namespace tenon::cli {
namespace {

struct CloseFile {
  void operator()(std::FILE* file) const { std::fclose(file); }
};
using File = std::unique_ptr<std::FILE, CloseFile>;

}  // namespace

std::string read_file(const std::string& path) {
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

void create_folder(const std::string& path) {
  std::error_code error;
  std::filesystem::create_directories(os::path_from(path), error);
  if (error) {
    bad_input("cannot create the folder {}: {}", path, error.message());
  }
}

bool path_exists(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::exists(os::path_from(path), ignored);
}

bool is_folder(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::is_directory(os::path_from(path), ignored);
}

std::string path_in(const std::string& folder, const std::string& name) {
  return os::text_of(os::path_from(folder) / os::path_from(name));
}

}  // namespace tenon::cli

#include "os/path.hpp"

#include <algorithm>

#include "os/windows/calls.hpp"

namespace tenon::os {

namespace fs = std::filesystem;

namespace {

/// The standard library of mingw-w64 follows no links, so this asks the system.
std::wstring final_path(const File& file) {
  const std::wstring path = text_from_call([&](wchar_t* buffer, DWORD size) {
    return ::GetFinalPathNameByHandleW(handle_of(file), buffer, size, FILE_NAME_NORMALIZED);
  });
  check_call(!path.empty());
  constexpr std::wstring_view kShare = LR"(\\?\UNC\)";
  constexpr std::wstring_view kDrive = LR"(\\?\)";
  if (path.starts_with(kShare)) {
    return LR"(\\)" + path.substr(kShare.size());
  }
  return path.substr(path.starts_with(kDrive) ? kDrive.size() : 0);
}

}  // namespace

std::wstring to_utf16(std::string_view text) {
  const int size = static_cast<int>(text.size());
  std::wstring wide(text.size(), L'\0');
  wide.resize(::MultiByteToWideChar(CP_UTF8, 0, text.data(), size, wide.data(), size));
  return wide;
}

std::string to_utf8(std::wstring_view text) {
  constexpr int kMostBytesPerUnit = 3;
  const int size = static_cast<int>(text.size());
  std::string narrow(kMostBytesPerUnit * text.size(), '\0');
  narrow.resize(::WideCharToMultiByte(CP_UTF8, 0, text.data(), size, narrow.data(),
                                      kMostBytesPerUnit * size, nullptr, nullptr));
  return narrow;
}

fs::path path_from(std::string_view text) {
  return to_utf16(text);
}

std::string text_of(const fs::path& path) {
  std::string text = to_utf8(path.native());
  std::replace(text.begin(), text.end(), '\\', '/');
  return text;
}

fs::path full_path(const fs::path& path) {
  const fs::path full = text_from_call([&](wchar_t* buffer, DWORD size) {
    return ::GetFullPathNameW(path.c_str(), size, buffer, nullptr);
  });
  if (full.empty()) {
    return path;
  }
  return full.has_filename() ? full : full.parent_path();
}

fs::path resolved_path(const fs::path& path) {
  const fs::path full = full_path(path);
  for (fs::path known = full; known.has_relative_path(); known = known.parent_path()) {
    try {
      return final_path(open_for_status(known)) + full.native().substr(known.native().size());
    } catch (const std::system_error&) {
      continue;  // its folder may exist
    }
  }
  return full;
}

std::vector<std::filesystem::path> children_of(const std::filesystem::path& folder,
                                               std::error_code& error) {
  std::vector<std::filesystem::path> children;
  for (std::filesystem::directory_iterator child(folder, error); !error && child != end(child);
       child.increment(error)) {
    children.push_back(child->path());
  }
  return children;
}

}  // namespace tenon::os

// What the Windows sources share. They use only the wide calls, since the code page of the
// application around libtenon may be any.
#pragma once

#include <windows.h>

#include <string>
#include <string_view>

#include "os/file.hpp"

namespace tenon::os {

std::wstring to_utf16(std::string_view text);
std::string to_utf8(std::wstring_view text);

[[noreturn]] inline void throw_last_error() {
  throw std::system_error(static_cast<int>(::GetLastError()), std::system_category());
}

inline void check_call(BOOL succeeded) {
  if (succeeded == FALSE) {
    throw_last_error();
  }
}

inline HANDLE handle_of(const File& file) {
  return reinterpret_cast<HANDLE>(file.native());
}

/// Takes any kind of handle from the call that has just returned it, and throws if that failed.
inline File owned(HANDLE handle) {
  check_call(handle != nullptr && handle != INVALID_HANDLE_VALUE);
  return File(reinterpret_cast<File::Native>(handle));
}

/// For `call(buffer, size)` that returns the length, or `size` or more if it does not fit.
template <class Call>
std::wstring text_from_call(const Call& call) {
  for (std::wstring text(MAX_PATH, L'\0');; text.resize(2 * text.size())) {
    const DWORD length = call(text.data(), static_cast<DWORD>(text.size()));
    if (length < text.size()) {
      text.resize(length);
      return text;
    }
  }
}

/// A file or a folder, for questions about it and no more.
File open_for_status(const std::filesystem::path& path);
bool write_all(HANDLE handle, std::span<const std::byte> bytes);

}  // namespace tenon::os

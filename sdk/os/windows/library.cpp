#include "os/library.hpp"

#include <stdexcept>

#include "os/path.hpp"
#include "os/system.hpp"
#include "os/windows/calls.hpp"

namespace tenon::os {
namespace {

/// An address in whichever library or program this code is linked into.
const char kAnchor = 0;

HMODULE module_holding(const void* address, DWORD flags) {
  HMODULE module = nullptr;
  ::GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS | flags,
                       static_cast<const wchar_t*>(address), &module);
  return module;
}

std::string path_of(HMODULE module) {
  return text_of(text_from_call(
      [&](wchar_t* buffer, DWORD size) { return ::GetModuleFileNameW(module, buffer, size); }));
}

std::string reason_for(DWORD error) {
  switch (error) {
    case ERROR_MOD_NOT_FOUND:
      return "it, or a DLL that it needs, was not found";
    case ERROR_BAD_EXE_FORMAT:  // the system's own text has a gap for a name
      return "it is not a DLL for this kind of processor";
    default:
      return std::system_category().message(static_cast<int>(error));
  }
}

}  // namespace

Library::Library(const std::string& path_or_name) {
  const bool is_path = path_or_name.find_first_of(kStepSeparators) != std::string::npos;
  const std::filesystem::path path = path_from(path_or_name);
  const std::wstring name = is_path ? full_path(path).native() : path.native();
  const DWORD places =
      LOAD_LIBRARY_SEARCH_DEFAULT_DIRS | (is_path ? LOAD_LIBRARY_SEARCH_DLL_LOAD_DIR : 0);

  DWORD error_mode = 0;
  ::SetThreadErrorMode(SEM_FAILCRITICALERRORS, &error_mode);  // or a bad file opens a dialog
  handle_ = ::LoadLibraryExW(name.c_str(), nullptr, places);
  const DWORD error = ::GetLastError();
  ::SetThreadErrorMode(error_mode, nullptr);
  if (handle_ == nullptr) {
    throw std::runtime_error(reason_for(error));
  }
  // The library may keep pointers to whoever loaded it, so FreeLibrary must leave that one too.
  module_holding(&kAnchor, GET_MODULE_HANDLE_EX_FLAG_PIN);
}

std::optional<Library> Library::if_loaded(const std::string& name) {
  HMODULE module = nullptr;
  ::GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_PIN, path_from(name).c_str(), &module);
  return module != nullptr ? std::optional(Library(module)) : std::nullopt;
}

void* Library::find(const char* symbol) const {
  return reinterpret_cast<void*>(::GetProcAddress(static_cast<HMODULE>(handle_), symbol));
}

bool is_named_as_library(const std::string& path) {
  return ::_wcsicmp(path_from(path).extension().c_str(), L".dll") == 0;
}

std::string file_holding(const void* address) {
  const HMODULE module = module_holding(address, GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT);
  return module != nullptr ? path_of(module) : "";
}

std::string program_path() {
  return path_of(nullptr);
}

}  // namespace tenon::os

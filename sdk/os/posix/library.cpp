#include "os/library.hpp"

#include <dlfcn.h>
#ifdef __APPLE__
#include <mach-o/dyld.h>
#endif

#include <climits>
#include <stdexcept>

#include "os/path.hpp"

namespace tenon::os {

// Binding every symbol now turns a missing one into an error here, not a crash later.
Library::Library(const std::string& path_or_name)
    : handle_(::dlopen(path_or_name.c_str(), RTLD_NOW | RTLD_LOCAL)) {
  if (handle_ == nullptr) {
    const char* message = ::dlerror();  // NOLINT(concurrency-mt-unsafe): it is kept per thread
    const std::string reason = message != nullptr ? message : "unknown cause";
    const std::string own_name = path_or_name + ": ";
    throw std::runtime_error(reason.substr(reason.starts_with(own_name) ? own_name.size() : 0));
  }
}

std::optional<Library> Library::if_loaded(const std::string& name) {
  void* handle = ::dlopen(name.c_str(), RTLD_NOW | RTLD_NOLOAD);
  return handle != nullptr ? std::optional(Library(handle)) : std::nullopt;
}

void* Library::find(const char* symbol) const {
  return ::dlsym(handle_, symbol);
}

bool is_named_as_library(const std::string& path) {
#ifdef __APPLE__
  // CMake gives a loadable module .so there too.
  return path.ends_with(".dylib") || path.ends_with(".so");
#else
  return path.ends_with(".so");
#endif
}

std::string file_holding(const void* address) {
  Dl_info place{};
  return ::dladdr(address, &place) != 0 && place.dli_fname != nullptr ? place.dli_fname : "";
}

std::string program_path() {
#ifdef __APPLE__
  char path[PATH_MAX] = {};
  uint32_t size = sizeof path;
  _NSGetExecutablePath(path, &size);
  return resolved_path(path);
#else
  return std::filesystem::read_symlink("/proc/self/exe");
#endif
}

}  // namespace tenon::os

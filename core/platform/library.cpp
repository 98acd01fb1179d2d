#include "core/platform/library.hpp"

#include "core/base/error.hpp"
#include "core/platform/mapped_file.hpp"
#include "core/platform/paths.hpp"
#include "os/library.hpp"
#include "os/system.hpp"
#include "sdk/support/lookalike.hpp"

namespace tenon {
namespace {

/// The loader may know us by a relative path, so ask before the application can change directory.
[[maybe_unused]] const std::string& located_early = own_library_folder();

}  // namespace

bool has_library_extension(const std::string& path) {
  return os::is_named_as_library(path);
}

void* load_symbol(const std::string& path, const char* symbol) {
  try {
    if (const std::string cause = why_not_a_library(MappedFile(path).bytes()); !cause.empty()) {
      throw std::runtime_error(cause);
    }
    return os::Library(absolute_path(path)).find(symbol);
  } catch (const std::runtime_error& error) {
    fail(TENON_ERROR_UNAVAILABLE, "it is not a library that this system can load: {}",
         error.what());
  }
}

const std::string& own_library_folder() {
  static const char anchor = 0;
  // Never freed: a runtime may start while static objects are destroyed.
  static const auto* const folder =
      new std::string(folder_of(real_path(os::file_holding(&anchor))));
  return *folder;
}

std::string probe_program() {
  return fmt::format("{}/{}", own_library_folder(), os::kProbeProgram);
}

}  // namespace tenon

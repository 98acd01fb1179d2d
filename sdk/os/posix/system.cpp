#include "os/system.hpp"

#include <sys/utsname.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

namespace tenon::os {
namespace {

#ifdef __APPLE__
constexpr const char* kConfigBelowHome = "/Library/Application Support";
constexpr const char* kCacheBelowHome = "/Library/Caches";
#else
constexpr const char* kConfigBelowHome = "/.config";
constexpr const char* kCacheBelowHome = "/.cache";
#endif

/// As the XDG Base Directory Specification has it, a relative path in the variable is ignored.
std::string xdg_folder(const char* variable, const char* below_home) {
  if (std::string chosen = environment_variable(variable); chosen.starts_with('/')) {
    return chosen;
  }
  const std::string home = home_folder();
  return home.starts_with('/') ? home + below_home : "";
}

}  // namespace

std::string environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::string home_folder() {
  return environment_variable("HOME");
}

std::string config_folder() {
  return xdg_folder("XDG_CONFIG_HOME", kConfigBelowHome);
}

std::string cache_folder() {
  return xdg_folder("XDG_CACHE_HOME", kCacheBelowHome);
}

std::string system_release() {
  utsname system{};
  ::uname(&system);
  return system.release;
}

void prepare_terminal() {}

bool errors_go_to_terminal() {
  return ::isatty(STDERR_FILENO) != 0;
}

void survive_failed_writes() {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
}

}  // namespace tenon::os

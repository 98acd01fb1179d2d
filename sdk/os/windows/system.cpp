#include "os/system.hpp"

#include "os/library.hpp"
#include "os/windows/calls.hpp"

namespace tenon::os {
namespace {

/// The console outlives this program, so its settings are put back.
class ConsoleSettings {
 public:
  ConsoleSettings() {
    ::SetConsoleOutputCP(CP_UTF8);
    if (::GetConsoleMode(errors_, &mode_) != FALSE) {
      ::SetConsoleMode(errors_, mode_ | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
    }
  }
  ConsoleSettings(const ConsoleSettings&) = delete;
  ConsoleSettings& operator=(const ConsoleSettings&) = delete;
  ~ConsoleSettings() {
    ::SetConsoleMode(errors_, mode_);
    ::SetConsoleOutputCP(code_page_);
  }

 private:
  HANDLE errors_ = ::GetStdHandle(STD_ERROR_HANDLE);
  UINT code_page_ = ::GetConsoleOutputCP();
  DWORD mode_ = 0;
};

}  // namespace

std::string environment_variable(const char* name) {
  return to_utf8(text_from_call([&](wchar_t* buffer, DWORD size) {
    return ::GetEnvironmentVariableW(to_utf16(name).c_str(), buffer, size);
  }));
}

std::string home_folder() {
  return environment_variable("USERPROFILE");
}

std::string config_folder() {
  return environment_variable("APPDATA");
}

std::string cache_folder() {
  return environment_variable("LOCALAPPDATA");
}

// GetVersionExW would report the version that the application's manifest names.
std::string system_release() {
  using GetVersion = LONG(WINAPI*)(OSVERSIONINFOW*);
  OSVERSIONINFOW version{sizeof version};
  reinterpret_cast<GetVersion>(Library("ntdll.dll").find("RtlGetVersion"))(&version);
  return std::to_string(version.dwMajorVersion) + "." + std::to_string(version.dwMinorVersion) +
         "." + std::to_string(version.dwBuildNumber);
}

void prepare_terminal() {
  static const ConsoleSettings settings;
}

bool errors_go_to_terminal() {
  DWORD mode = 0;
  return ::GetConsoleMode(::GetStdHandle(STD_ERROR_HANDLE), &mode) != FALSE;
}

void survive_failed_writes() {}

}  // namespace tenon::os

#include "tools/cli/peak_memory.hpp"

#if defined(_WIN32)
#define NOMINMAX
#include <windows.h>

#include <psapi.h>
#else
#include <sys/resource.h>
#endif

#include <cstdlib>

#include "tools/cli/files.hpp"

namespace tenon::cli {

double peak_resident_bytes() {
#if defined(_WIN32)
  PROCESS_MEMORY_COUNTERS counters{};
  GetProcessMemoryInfo(GetCurrentProcess(), &counters, sizeof(counters));
  return static_cast<double>(counters.PeakWorkingSetSize);
#else
  // On Linux, getrusage() also counts the program that started this one.
  constexpr std::string_view kPeakField = "VmHWM:";
  constexpr const char* kStatusFile = "/proc/self/status";
  const std::string status = path_exists(kStatusFile) ? read_file(kStatusFile) : "";
  if (const size_t at = status.find(kPeakField); at != std::string::npos) {
    return 1024 * std::strtod(status.c_str() + at + kPeakField.size(), nullptr);
  }
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
#if defined(__APPLE__)
  return static_cast<double>(usage.ru_maxrss);
#else
  return 1024 * static_cast<double>(usage.ru_maxrss);
#endif
#endif
}

}  // namespace tenon::cli

#include "cpu/threads/processors.hpp"

#if defined(__linux__)
#include <pthread.h>
#include <sched.h>
#include <unistd.h>
#elif defined(_WIN32)
#ifndef NOMINMAX
#define NOMINMAX
#endif
#include <windows.h>
#endif

#include <algorithm>
#include <bit>
#include <cfenv>
#include <optional>
#include <thread>

#include "os/cgroups.hpp"

namespace tenon::cpu {
namespace {

#if defined(__linux__)
/// That of the main thread, which is what `taskset` shows.
std::optional<cpu_set_t> process_affinity() {
  cpu_set_t set;
  return ::sched_getaffinity(::getpid(), sizeof set, &set) == 0 ? std::optional(set) : std::nullopt;
}
#endif

int processors_in_affinity() {
#if defined(__linux__)
  if (const std::optional<cpu_set_t> set = process_affinity()) {
    return CPU_COUNT(&*set);
  }
#elif defined(_WIN32)
  DWORD_PTR process = 0;
  DWORD_PTR system = 0;
  if (GetProcessAffinityMask(GetCurrentProcess(), &process, &system) && process != system) {
    return std::popcount(process);
  }
#endif
  return static_cast<int>(std::thread::hardware_concurrency());
}

}  // namespace

int usable_processors() {
  const int processors = std::max(processors_in_affinity(), 1);
#if defined(__linux__)
  return std::min(processors, os::cgroup_quota().value_or(processors));
#else
  return processors;
#endif
}

void become_helper_thread() {
  std::fesetenv(FE_DFL_ENV);
#if defined(__linux__)
  if (const std::optional<cpu_set_t> set = process_affinity()) {
    ::sched_setaffinity(0, sizeof *set, &*set);
  }
  ::pthread_setname_np(::pthread_self(), "tenon-cpu");
#endif
}

}  // namespace tenon::cpu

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
#include <climits>
#include <cstdint>
#include <fstream>
#include <sstream>
#include <thread>
#include <vector>

namespace tenon::cpu {
namespace {

std::vector<std::string> split_at(char separator, std::istream&& text) {
  std::vector<std::string> parts;
  for (std::string part; std::getline(text, part, separator);) {
    parts.push_back(part);
  }
  return parts;
}

bool lists_cpu_controller(const std::string& names) {
  return ("," + names + ",").find(",cpu,") != std::string::npos;
}

/// The table of mounts writes a space as \040.
std::string without_escapes(const std::string& field) {
  std::string path;
  for (size_t at = 0; at < field.size(); ++at) {
    if (field[at] == '\\' && at + 3 < field.size()) {
      const auto digit = [&](size_t place) { return field[at + place] - '0'; };
      path += static_cast<char>(64 * digit(1) + 8 * digit(2) + digit(3));
      at += 3;
    } else {
      path += field[at];
    }
  }
  return path;
}

/// A mounted part of the hierarchy that limits processor time.
struct CgroupMount {
  bool is_version2;
  std::string top;  // the cgroup that the folder shows, which is empty for the root
  std::string folder;
};

/// A line is "id parent device top folder options [tag...] - type source options".
std::vector<CgroupMount> cgroup_mounts(const std::string& system_root) {
  std::vector<CgroupMount> mounts;
  for (const std::string& line :
       split_at('\n', std::ifstream(system_root + "/proc/self/mountinfo"))) {
    const std::vector<std::string> fields = split_at(' ', std::istringstream(line));
    const auto dash = std::find(fields.begin(), fields.end(), "-");
    if (dash - fields.begin() < 6 || fields.end() - dash < 4) {
      continue;
    }
    const bool is_version2 = dash[1] == "cgroup2";
    if (is_version2 || (dash[1] == "cgroup" && lists_cpu_controller(dash[3]))) {
      mounts.push_back({is_version2, fields[3] == "/" ? "" : without_escapes(fields[3]),
                        system_root + without_escapes(fields[4])});
    }
  }
  return mounts;
}

/// A line is "id:controllers:cgroup", and version 2 names no controllers.
std::optional<std::string> own_cgroup(const std::string& system_root, bool is_version2) {
  std::ifstream table(system_root + "/proc/self/cgroup");
  std::string id;
  std::string controllers;
  std::string cgroup;
  while (std::getline(table, id, ':') && std::getline(table, controllers, ':') &&
         std::getline(table, cgroup)) {
    if (is_version2 ? controllers.empty() : lists_cpu_controller(controllers)) {
      return cgroup == "/" ? "" : cgroup;
    }
  }
  return std::nullopt;
}

/// INT_MAX where there is none, which version 1 writes as -1 and version 2 as "max".
int quota_in(const std::string& folder, bool is_version2) {
  int64_t quota = 0;
  int64_t period = 0;
  if (is_version2) {
    std::ifstream(folder + "/cpu.max") >> quota >> period;
  } else {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) {
    return INT_MAX;
  }
  return static_cast<int>(std::min<int64_t>((quota - 1) / period + 1, INT_MAX));
}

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

std::optional<int> cgroup_quota(const std::string& system_root) {
  int lowest = INT_MAX;
  for (const CgroupMount& mount : cgroup_mounts(system_root)) {
    const std::optional<std::string> cgroup = own_cgroup(system_root, mount.is_version2);
    if (!cgroup || !(*cgroup + "/").starts_with(mount.top + "/") || cgroup->starts_with("/..")) {
      continue;
    }
    std::string below = cgroup->substr(mount.top.size());
    for (; !below.empty(); below.resize(below.rfind('/'))) {
      lowest = std::min(lowest, quota_in(mount.folder + below, mount.is_version2));
    }
    lowest = std::min(lowest, quota_in(mount.folder, mount.is_version2));
  }
  return lowest < INT_MAX ? std::optional(lowest) : std::nullopt;
}

int usable_processors() {
  const int processors = std::max(processors_in_affinity(), 1);
#if defined(__linux__)
  return std::min(processors, cgroup_quota().value_or(processors));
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

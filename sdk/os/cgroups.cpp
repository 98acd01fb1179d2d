#include "os/cgroups.hpp"

#include <algorithm>
#include <climits>
#include <fstream>
#include <sstream>
#include <vector>

namespace tenon::os {
namespace {

std::vector<std::string> split_at(char separator, std::istream&& text) {
  std::vector<std::string> parts;
  text.exceptions(std::ios::badbit);  // or a lack of memory would pass for the end
  try {
    for (std::string part; std::getline(text, part, separator);) {
      parts.push_back(part);
    }
  } catch (const std::ios::failure&) {
    // The rest cannot be read.
  }
  return parts;
}

bool lists_controller(const std::string& names, const std::string& controller) {
  return ("," + names + ",").find("," + controller + ",") != std::string::npos;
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

/// A mounted part of the hierarchy that one controller governs.
struct CgroupMount {
  bool is_version2;
  std::string top;  // the cgroup that the folder shows, which is empty for the root
  std::string folder;
};

/// A line is "id parent device top folder options [tag...] - type source options".
std::vector<CgroupMount> cgroup_mounts(const std::string& system_root,
                                       const std::string& controller) {
  std::vector<CgroupMount> mounts;
  for (const std::string& line :
       split_at('\n', std::ifstream(system_root + "/proc/self/mountinfo"))) {
    const std::vector<std::string> fields = split_at(' ', std::istringstream(line));
    const auto dash = std::find(fields.begin(), fields.end(), "-");
    if (dash - fields.begin() < 6 || fields.end() - dash < 4) {
      continue;
    }
    const bool is_version2 = dash[1] == "cgroup2";
    if (is_version2 || (dash[1] == "cgroup" && lists_controller(dash[3], controller))) {
      mounts.push_back({is_version2, fields[3] == "/" ? "" : without_escapes(fields[3]),
                        system_root + without_escapes(fields[4])});
    }
  }
  return mounts;
}

/// A line is "id:controllers:cgroup", and version 2 names no controllers.
std::optional<std::string> own_cgroup(const std::string& system_root, const std::string& controller,
                                      bool is_version2) {
  for (const std::string& line : split_at('\n', std::ifstream(system_root + "/proc/self/cgroup"))) {
    const size_t first = line.find(':');
    const size_t second = line.find(':', first + 1);
    if (second == std::string::npos) {
      continue;
    }
    const std::string controllers = line.substr(first + 1, second - first - 1);
    const std::string cgroup = line.substr(second + 1);
    if (is_version2 ? controllers.empty() : lists_controller(controllers, controller)) {
      return cgroup == "/" ? "" : cgroup;
    }
  }
  return std::nullopt;
}

/// 0 where there is none, which version 1 writes as -1 and version 2 as "max".
uint64_t processor_quota_in(const std::string& folder, bool is_version2) {
  int64_t quota = 0;
  int64_t period = 0;
  if (is_version2) {
    std::ifstream(folder + "/cpu.max") >> quota >> period;
  } else {
    std::ifstream(folder + "/cpu.cfs_quota_us") >> quota;
    std::ifstream(folder + "/cpu.cfs_period_us") >> period;
  }
  return quota > 0 && period > 0 ? (quota - 1) / period + 1 : 0;
}

/// Where there is none, 0 for version 2 and more than any machine has for version 1.
uint64_t memory_cap_in(const std::string& folder, bool is_version2) {
  uint64_t bytes = 0;
  std::ifstream(folder + (is_version2 ? "/memory.max" : "/memory.limit_in_bytes")) >> bytes;
  return bytes;
}

/// The least that `read` finds in the process's groups and their ancestors, leaving out zeros.
std::optional<uint64_t> lowest_cap(const std::string& system_root, const std::string& controller,
                                   uint64_t (*read)(const std::string& folder, bool is_version2)) {
  std::optional<uint64_t> lowest;
  for (const CgroupMount& mount : cgroup_mounts(system_root, controller)) {
    const std::optional<std::string> cgroup =
        own_cgroup(system_root, controller, mount.is_version2);
    if (!cgroup || !(*cgroup + "/").starts_with(mount.top + "/") || cgroup->starts_with("/..")) {
      continue;
    }
    const auto visit = [&](const std::string& folder) {
      if (const uint64_t cap = read(folder, mount.is_version2); cap > 0) {
        lowest = std::min(cap, lowest.value_or(cap));
      }
    };
    std::string below = cgroup->substr(mount.top.size());
    for (; !below.empty(); below.resize(below.rfind('/'))) {
      visit(mount.folder + below);
    }
    visit(mount.folder);
  }
  return lowest;
}

}  // namespace

std::optional<int> cgroup_quota(const std::string& system_root) {
  const std::optional<uint64_t> quota = lowest_cap(system_root, "cpu", processor_quota_in);
  return quota && *quota < INT_MAX ? std::optional(static_cast<int>(*quota)) : std::nullopt;
}

std::optional<uint64_t> cgroup_memory_cap(const std::string& system_root) {
  return lowest_cap(system_root, "memory", memory_cap_in);
}

}  // namespace tenon::os

// How many processors the system lets this process use.
#pragma once

#include <optional>
#include <string>

namespace tenon::cpu {

/// The lower of the process's affinity and its quota; at least 1.
int usable_processors();

/// The lowest quota of the process's cgroups and their ancestors, in processors, rounded up.
/// `system_root` is the folder that holds `proc` and `sys`.
std::optional<int> cgroup_quota(const std::string& system_root = "");

/// Names the calling thread, and frees it from an affinity or a floating-point mode that it has
/// inherited from whichever thread started it.
void become_helper_thread();

}  // namespace tenon::cpu

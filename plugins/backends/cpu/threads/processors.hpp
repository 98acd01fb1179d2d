// How many processors the system lets this process use.
#pragma once

namespace tenon::cpu {

/// The lower of the process's affinity and its quota; at least 1.
int usable_processors();

/// Names the calling thread, and frees it from an affinity or a floating-point mode that it has
/// inherited from whichever thread started it.
void become_helper_thread();

}  // namespace tenon::cpu

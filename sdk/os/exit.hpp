// The end of the process.
#pragma once

namespace tenon::os {

/// `is_forked` is true in the child of a fork, which has none of its parent's other threads.
using ExitHandler = void (*)(bool is_forked);

/// Has `handler` called at exit, before the exit handlers and static destructors that exist now. A
/// library has one handler, which a later call moves to the front again. On Windows it does
/// nothing: there the other threads are gone before a library learns of the exit.
void call_first_at_exit(ExitHandler handler) noexcept;

/// Moves the library's handler to the front again, but leaves a forked child marked as one.
void renew_exit_handler() noexcept;

}  // namespace tenon::os

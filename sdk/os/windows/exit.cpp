#include "os/exit.hpp"

namespace tenon::os {

void call_first_at_exit(ExitHandler /*handler*/) noexcept {}

void renew_exit_handler() noexcept {}

}  // namespace tenon::os

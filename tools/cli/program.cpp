#include "tools/cli/program.hpp"

#include <new>

#include "os/system.hpp"
#include "tenon/common.hpp"
#include "tools/cli/terminal.hpp"

namespace tenon::cli {
namespace {

ExitStatus status_for(tenon_code code) {
  switch (code) {
    case TENON_ERROR_INVALID_ARGUMENT:
    case TENON_ERROR_INVALID_MODEL:
    case TENON_ERROR_UNSUPPORTED:
    case TENON_ERROR_UNAVAILABLE:
    case TENON_ERROR_LIMIT:
      return ExitStatus::kBadInput;
    default:
      return ExitStatus::kFailure;
  }
}

ExitStatus execute(const std::function<ExitStatus()>& body) {
  try {
    const ExitStatus status = body();
    flush_output();
    return status;
  } catch (const Error& error) {
    report("error", error.what());
    return status_for(error.code());
  } catch (const OutputError& error) {
    // A reader such as `head` has all that it wants.
    if (error.code() != std::errc::broken_pipe) {
      report("error", error.what());
    }
  } catch (const std::bad_alloc&) {
    report("error", "out of memory");
  } catch (const std::exception& error) {
    report("error", error.what());
  }
  return ExitStatus::kFailure;
}

}  // namespace

int run_program(const std::function<ExitStatus()>& body) {
  os::prepare_terminal();
  os::survive_failed_writes();
  return static_cast<int>(execute(body));
}

}  // namespace tenon::cli

#include "tools/cli/program.hpp"

#include <cstdio>
#include <new>

#include "os/system.hpp"
#include "tools/cli/text.hpp"

namespace tenon::cli {
namespace {

ExitStatus status_for(tenon_code code) {
  switch (code) {
    case TENON_ERROR_INVALID_ARGUMENT:
    case TENON_ERROR_INVALID_MODEL:
    case TENON_ERROR_UNSUPPORTED:
    case TENON_ERROR_UNAVAILABLE:
      return ExitStatus::kBadInput;
    default:
      return ExitStatus::kFailure;
  }
}

ExitStatus execute(const std::function<ExitStatus()>& body) {
  try {
    const ExitStatus status = body();
    if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0) {
      throw std::runtime_error("cannot write to standard output");
    }
    return status;
  } catch (const Error& error) {
    report("error", error.what());
    return status_for(error.code());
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
  return static_cast<int>(execute(body));
}

}  // namespace tenon::cli

#include "tests/fuzz/support/harness.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdio>
#include <cstdlib>

namespace tenon::fuzz {
namespace {

void print_line(const char* label, std::string_view text) {
  std::fprintf(stderr, "%s: %.*s\n", label, static_cast<int>(text.size()), text.data());
}

}  // namespace

void report_finding(std::string_view what) {
  print_line("FINDING", what);
  std::abort();
}

void judge_refusal(tenon_code code, std::string_view message) {
  static const bool kVerbose = std::getenv("TENON_FUZZ_VERBOSE") != nullptr;
  if (code == TENON_ERROR_INTERNAL || message.empty()) {
    report_finding("an internal error: " + std::string(message));
  }
  if (kVerbose) {
    print_line("refused", message);
  }
}

std::string file_holding(std::string_view contents) {
  static const int kFile = memfd_create("input", 0);
  expect(ftruncate(kFile, 0) == 0 &&
             pwrite(kFile, contents.data(), contents.size(), 0) == std::ssize(contents),
         "cannot write the input to a file in memory");
  return "/proc/self/fd/" + std::to_string(kFile);
}

std::string own_folder() {
  std::array<char, PATH_MAX> path{};
  expect(readlink("/proc/self/exe", path.data(), path.size() - 1) > 0, "cannot find the program");
  const std::string program = path.data();
  return program.substr(0, program.rfind('/'));
}

}  // namespace tenon::fuzz

// What every fuzzer needs: its input, and the difference between a refusal and a finding.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "tenon/common.hpp"

// libFuzzer calls the first for each input. A fuzzer may define the second, and call the third.
extern "C" {
TENON_EXPORT int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size);
TENON_EXPORT size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t room, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t room);
}

namespace tenon::fuzz {

inline std::string_view as_text(const uint8_t* data, size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

/// Ends the process, so that libFuzzer keeps the input.
[[noreturn]] void report_finding(std::string_view what);

inline void expect(bool holds, std::string_view what) {
  if (!holds) {
    report_finding(what);
  }
}

/// Reports an internal error, or one without a message. Prints the others under TENON_FUZZ_VERBOSE.
void judge_refusal(tenon_code code, std::string_view message);

/// Whether `work` took its input. Any exception but a tenon::Error ends the process.
template <class Work>
bool accepts(Work work) {
  try {
    work();
    return true;
  } catch (const Error& error) {
    judge_refusal(error.code(), error.what());
    return false;
  }
}

/// For code that takes a path: a file in memory, which each call overwrites.
std::string file_holding(std::string_view contents);

/// The folder of this program, which has libtenon, `tenon/` and `backends/`.
std::string own_folder();

}  // namespace tenon::fuzz

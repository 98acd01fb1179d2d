#include "sdk/support/child_process.hpp"

#include <chrono>
#include <system_error>

#include "os/process.hpp"

namespace tenon {
namespace {

constexpr size_t kLongestReply = size_t{16} << 20;
constexpr int kPollIntervalMs = 10;

void await_child(os::Child& child, int64_t timeout_ms, ChildResult& result) {
  const auto start = std::chrono::steady_clock::now();
  while (true) {
    const bool ended = child.has_ended();
    const bool spoke = child.read(result.reply, ended ? 0 : kPollIntervalMs);
    if (result.reply.size() > kLongestReply) {
      child.stop_reading();
    }
    if (!spoke && (ended || result.timed_out)) {
      return;
    }
    const auto waited = std::chrono::steady_clock::now() - start;
    if (!ended && timeout_ms > 0 && waited / std::chrono::milliseconds(1) >= timeout_ms) {
      result.timed_out = true;
      child.kill();
    }
  }
}

}  // namespace

ChildResult run_child(const std::string& program, const std::vector<std::string>& arguments,
                      int64_t timeout_ms) {
  try {
    ChildResult result;
    os::Child child(program, arguments, os::Child::Output::kNowhere);
    await_child(child, timeout_ms, result);
    result.ending = child.ending();
    return result;
  } catch (const std::system_error&) {
    return {};
  }
}

}  // namespace tenon

#include "tools/cli/trial/system.hpp"

#include <chrono>

#include "os/library.hpp"
#include "os/path.hpp"
#include "tools/cli/text.hpp"

namespace tenon::cli {
namespace {

constexpr int kPollIntervalMs = 10;

os::Child start_worker(const std::vector<std::string>& arguments) {
  try {
    return {os::program_path(), arguments, os::Child::Output::kStandardError};
  } catch (const std::system_error& error) {
    throw std::system_error(error.code(), "cannot start a child process (--in-process needs none)");
  }
}

}  // namespace

tenon_plugin_entry_fn load_plugin_entry(const std::string& path) {
  constexpr const char* kEntry = "tenon_plugin_entry";
  void* entry = nullptr;
  try {
    entry = os::Library(os::text_of(os::full_path(os::path_from(path)))).find(kEntry);
  } catch (const std::runtime_error& error) {
    bad_input("{} is not a library that this system can load: {}", path, error.what());
  }
  if (entry == nullptr) {
    bad_input("{} is not a Tenon plugin: it does not export {}", path, kEntry);
  }
  return reinterpret_cast<tenon_plugin_entry_fn>(entry);
}

Worker::Worker(const std::vector<std::string>& arguments) : child_(start_worker(arguments)) {}

Worker::~Worker() {
  if (!timed_out_) {
    child_.kill();
  }
}

std::optional<std::string> Worker::receive(double timeout_seconds) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point start = Clock::now();
  while (unread_.find('\0') == std::string::npos) {
    const bool ended = child_.has_ended();
    if (child_.read(unread_, ended ? 0 : kPollIntervalMs)) {
      continue;
    }
    if (ended) {
      return std::nullopt;
    }
    const std::chrono::duration<double> waited = Clock::now() - start;
    if (timeout_seconds > 0 && waited.count() > timeout_seconds) {
      timed_out_ = true;
      child_.kill();
      return std::nullopt;
    }
  }
  std::string message = unread_.substr(0, unread_.find('\0'));
  unread_.erase(0, message.size() + 1);
  return message;
}

std::string Worker::ending() const {
  const std::string ending = child_.ending();
  return ending.empty() ? "an unknown status" : ending;
}

void send_to_parent(const std::string& message) {
  if (!os::write_to_parent(message + '\0')) {
    throw std::runtime_error("no parent process is listening");
  }
}

}  // namespace tenon::cli

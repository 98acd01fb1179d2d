#include "os/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/prctl.h>
#endif
#ifdef __APPLE__
#include <crt_externs.h>
#endif

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <optional>

#include "os/posix/calls.hpp"

namespace tenon::os {
namespace {

constexpr int kParentDescriptor = 3;
constexpr int kDyingTimeMs = 1000;

char** own_environment() {
#ifdef __APPLE__
  return *_NSGetEnviron();  // a shared library cannot name `environ` there
#else
  return environ;
#endif
}

/// The end for reading, then the end for writing. Both are closed in every program that starts.
std::pair<File, File> open_pipe() {
  std::array<int, 2> ends{};
#ifdef __APPLE__
  const bool opened = ::pipe(ends.data()) == 0 && ::fcntl(ends[0], F_SETFD, FD_CLOEXEC) == 0 &&
                      ::fcntl(ends[1], F_SETFD, FD_CLOEXEC) == 0;
#else
  const bool opened = ::pipe2(ends.data(), O_CLOEXEC) == 0;
#endif
  if (!opened) {
    throw_last_error();
  }
  return {File(ends[0]), File(ends[1])};
}

void check_call(int error) {
  if (error != 0) {
    throw std::system_error(error, std::generic_category());
  }
}

pid_t spawn(std::string program, std::vector<std::string> words, const File& pipe,
            Child::Output output) {
  posix_spawn_file_actions_t actions;
  check_call(posix_spawn_file_actions_init(&actions));
  const std::shared_ptr<posix_spawn_file_actions_t> owner(&actions,
                                                          posix_spawn_file_actions_destroy);
  check_call(posix_spawn_file_actions_adddup2(&actions, descriptor_of(pipe), kParentDescriptor));
  if (output == Child::Output::kStandardError) {
    check_call(posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO));
  } else {
    for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
      check_call(posix_spawn_file_actions_addopen(&actions, stream, "/dev/null", O_RDWR, 0));
    }
  }
  std::vector<char*> arguments{program.data()};
  for (std::string& word : words) {
    arguments.push_back(word.data());
  }
  arguments.push_back(nullptr);
  pid_t child = 0;
  check_call(
      posix_spawn(&child, program.c_str(), &actions, nullptr, arguments.data(), own_environment()));
  return child;
}

void pause_for(int milliseconds) {
  ::poll(nullptr, 0, milliseconds);
}

}  // namespace

struct Child::State {
  pid_t process = 0;
  std::optional<File> pipe;
  bool has_ended = false;
  bool was_killed = false;
  /// A host that ignores SIGCHLD, or reaps children itself, hides it.
  std::optional<int> status;
};

Child::Child(const std::string& program, const std::vector<std::string>& arguments, Output output)
    : state_(std::make_unique<State>()) {
  auto [reading, writing] = open_pipe();
  state_->process = spawn(program, arguments, writing, output);
  state_->pipe = std::move(reading);
}

Child::~Child() {
  if (!state_->was_killed) {
    kill();
  }
}

bool Child::has_ended() {
  if (!state_->has_ended) {
    int status = 0;
    const pid_t ended = ::waitpid(state_->process, &status, WNOHANG);
    state_->has_ended = ended != 0;
    if (ended > 0) {
      state_->status = status;
    }
  }
  return state_->has_ended;
}

bool Child::read(std::string& text, int wait_ms) {
  if (!state_->pipe) {
    pause_for(std::min(wait_ms, 1));  // it is most likely about to end
    return false;
  }
  pollfd readable{descriptor_of(*state_->pipe), POLLIN, 0};
  if (::poll(&readable, 1, wait_ms) <= 0) {
    return false;
  }
  std::array<char, 4096> chunk{};
  const size_t count = state_->pipe->read(chunk);
  text.append(chunk.data(), count);
  if (count == 0) {
    stop_reading();
  }
  return count > 0;
}

void Child::stop_reading() {
  state_->pipe.reset();
}

void Child::kill() {
  state_->was_killed = true;
  for (int waited_ms = 0; waited_ms < kDyingTimeMs && !has_ended(); ++waited_ms) {
    ::kill(state_->process, SIGKILL);
    pause_for(1);
  }
}

bool Child::succeeded() const {
  return state_->has_ended && state_->status.value_or(0) == 0;
}

std::string Child::ending() const {
  if (!state_->status) {
    return "";
  }
  const int status = *state_->status;
  if (WIFSIGNALED(status)) {
    return "signal " + std::to_string(WTERMSIG(status)) + ", " + ::strsignal(WTERMSIG(status));
  }
  return "exit status " + std::to_string(WEXITSTATUS(status));
}

void prepare_child() {
  const rlimit none{0, 0};
  ::setrlimit(RLIMIT_CORE, &none);
#ifdef __linux__
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
#endif
}

bool write_to_parent(std::string_view text) {
  return write_all(kParentDescriptor, std::as_bytes(std::span(text)));
}

}  // namespace tenon::os

// A child cannot count on a handle's number, so its pipe to the parent takes the place of its
// standard input.
#include "os/process.hpp"

#include <algorithm>
#include <array>
#include <cstdio>
#include <optional>

#include "os/path.hpp"
#include "os/windows/calls.hpp"

namespace tenon::os {
namespace {

constexpr DWORD kPipeBytes = 1 << 20;
constexpr DWORD kDyingTimeMs = 1000;

/// As the C runtime splits a command line: backslashes count double only before a quote.
std::wstring as_argument(std::wstring_view word) {
  std::wstring text = L"\"";
  size_t backslashes = 0;
  for (const wchar_t letter : word) {
    if (letter == L'"') {
      text.append(backslashes + 1, L'\\');
    }
    backslashes = letter == L'\\' ? backslashes + 1 : 0;
    text += letter;
  }
  return text.append(backslashes, L'\\') + L'"';
}

File inheritable(HANDLE handle) {
  const HANDLE self = ::GetCurrentProcess();
  HANDLE copy = nullptr;
  check_call(::DuplicateHandle(self, handle, self, &copy, 0, TRUE, DUPLICATE_SAME_ACCESS));
  return owned(copy);
}

File open_output(Child::Output output) {
  const HANDLE errors = ::GetStdHandle(STD_ERROR_HANDLE);
  if (output == Child::Output::kStandardError && errors != nullptr &&
      errors != INVALID_HANDLE_VALUE) {
    return inheritable(errors);
  }
  const File nowhere =
      owned(::CreateFileW(L"NUL", GENERIC_WRITE, FILE_SHARE_READ | FILE_SHARE_WRITE, nullptr,
                          OPEN_EXISTING, 0, nullptr));
  return inheritable(handle_of(nowhere));
}

/// Its processes end when its handle is closed, even by the death of this process.
File open_job() {
  File job = owned(::CreateJobObjectW(nullptr, nullptr));
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits{};
  limits.BasicLimitInformation.LimitFlags = JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE;
  check_call(::SetInformationJobObject(handle_of(job), JobObjectExtendedLimitInformation, &limits,
                                       sizeof limits));
  return job;
}

/// The child inherits these two handles, and none of the application's.
File spawn(const std::wstring& program, std::wstring command, const File& pipe, const File& output,
           DWORD flags) {
  SIZE_T size = 0;
  ::InitializeProcThreadAttributeList(nullptr, 1, 0, &size);
  std::vector<std::byte> storage(size);
  auto* const attributes = reinterpret_cast<LPPROC_THREAD_ATTRIBUTE_LIST>(storage.data());
  check_call(::InitializeProcThreadAttributeList(attributes, 1, 0, &size));
  const std::shared_ptr<_PROC_THREAD_ATTRIBUTE_LIST> owner(attributes,
                                                           ::DeleteProcThreadAttributeList);
  std::array<HANDLE, 2> handles{handle_of(pipe), handle_of(output)};
  check_call(::UpdateProcThreadAttribute(attributes, 0, PROC_THREAD_ATTRIBUTE_HANDLE_LIST,
                                         handles.data(), sizeof handles, nullptr, nullptr));

  STARTUPINFOEXW start{{sizeof start}, attributes};
  start.StartupInfo.dwFlags = STARTF_USESTDHANDLES;
  start.StartupInfo.hStdInput = handle_of(pipe);
  start.StartupInfo.hStdOutput = handle_of(output);
  start.StartupInfo.hStdError = handle_of(output);
  PROCESS_INFORMATION started{};
  check_call(::CreateProcessW(program.c_str(), command.data(), nullptr, nullptr, TRUE,
                              EXTENDED_STARTUPINFO_PRESENT | flags, nullptr, nullptr,
                              &start.StartupInfo, &started));
  ::CloseHandle(started.hThread);
  return owned(started.hProcess);
}

const char* exception_name(DWORD code) {
  switch (code) {
    case EXCEPTION_ACCESS_VIOLATION:
      return ", access violation";
    case EXCEPTION_ILLEGAL_INSTRUCTION:
      return ", illegal instruction";
    case EXCEPTION_INT_DIVIDE_BY_ZERO:
      return ", division by zero";
    case EXCEPTION_STACK_OVERFLOW:
      return ", stack overflow";
    default:
      return "";
  }
}

LONG WINAPI end_at_once(EXCEPTION_POINTERS* exception) {
  ::TerminateProcess(::GetCurrentProcess(), exception->ExceptionRecord->ExceptionCode);
  return EXCEPTION_EXECUTE_HANDLER;
}

}  // namespace

struct Child::State {
  File job;
  File process;
  std::optional<File> pipe;
  std::optional<DWORD> status = std::nullopt;
};

Child::Child(const std::string& program, const std::vector<std::string>& arguments, Output output) {
  const std::wstring path = full_path(path_from(program)).native();
  std::wstring command = as_argument(path);
  for (const std::string& argument : arguments) {
    command.append(L" ").append(as_argument(to_utf16(argument)));
  }
  std::array<HANDLE, 2> ends{};
  check_call(::CreatePipe(&ends[0], &ends[1], nullptr, kPipeBytes));
  File reading = owned(ends[0]);
  const File writing = owned(ends[1]);
  File job = open_job();
  // Or an application with no console would see one flash up.
  const DWORD flags = output == Output::kNowhere ? DETACHED_PROCESS : 0;
  File process =
      spawn(path, std::move(command), inheritable(handle_of(writing)), open_output(output), flags);
  ::AssignProcessToJobObject(handle_of(job), handle_of(process));
  state_ = std::make_unique<State>(State{std::move(job), std::move(process), std::move(reading)});
}

Child::~Child() = default;

bool Child::has_ended() {
  const HANDLE process = handle_of(state_->process);
  if (!state_->status && ::WaitForSingleObject(process, 0) == WAIT_OBJECT_0) {
    ::GetExitCodeProcess(process, &state_->status.emplace());
  }
  return state_->status.has_value();
}

bool Child::read(std::string& text, int wait_ms) {
  DWORD available = 0;
  if (state_->pipe) {
    ::PeekNamedPipe(handle_of(*state_->pipe), nullptr, 0, nullptr, &available, nullptr);
  }
  if (available == 0) {
    ::WaitForSingleObject(handle_of(state_->process), wait_ms);  // a pipe cannot be waited for
    return false;
  }
  std::string chunk(available, '\0');
  text.append(chunk.data(), state_->pipe->read(chunk));
  return true;
}

void Child::stop_reading() {
  state_->pipe.reset();
}

void Child::kill() {
  ::TerminateProcess(handle_of(state_->process), 1);
  ::WaitForSingleObject(handle_of(state_->process), kDyingTimeMs);
  has_ended();
}

bool Child::succeeded() const {
  return state_->status == DWORD{0};
}

std::string Child::ending() const {
  constexpr DWORD kFirstException = 0x80000000;
  if (!state_->status) {
    return "";
  }
  const DWORD status = *state_->status;
  if (status < kFirstException) {
    return "exit status " + std::to_string(status);
  }
  std::array<char, 64> text{};
  std::snprintf(text.data(), text.size(), "exception 0x%08lX%s", status, exception_name(status));
  return text.data();
}

void prepare_child() {
  ::SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX);
  ::SetUnhandledExceptionFilter(end_at_once);
}

bool write_to_parent(std::string_view text) {
  const HANDLE pipe = ::GetStdHandle(STD_INPUT_HANDLE);
  return ::GetFileType(pipe) == FILE_TYPE_PIPE && write_all(pipe, std::as_bytes(std::span(text)));
}

}  // namespace tenon::os

// What the POSIX sources in this folder share. Nothing outside it includes this.
#pragma once

#include <unistd.h>

#include <cerrno>
#include <string>
#include <string_view>
#include <system_error>

namespace tenon {

/// Owns a file descriptor; a negative one stands for a failure to open.
class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { close(); }

  explicit operator bool() const { return number_ >= 0; }
  int get() const { return number_; }
  void close() {
    if (number_ >= 0) {
      ::close(number_);
      number_ = -1;
    }
  }

 private:
  int number_;
};

/// Repeats a system call that a signal has interrupted.
template <class Call>
auto uninterrupted(const Call& call) {
  auto result = call();
  while (result < 0 && errno == EINTR) {
    result = call();
  }
  return result;
}

inline bool write_all(int file, std::string_view rest) {
  while (!rest.empty()) {
    const auto count = uninterrupted([&] { return ::write(file, rest.data(), rest.size()); });
    if (count <= 0) {
      return false;
    }
    rest.remove_prefix(static_cast<size_t>(count));
  }
  return true;
}

inline std::string last_system_error() {
  return std::generic_category().message(errno);
}

}  // namespace tenon

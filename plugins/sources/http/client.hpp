// Single GET requests through libcurl, over connections that stay open between them.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tenon/common.hpp"
#include "validator.hpp"

namespace tenon::http {

using Clock = std::chrono::steady_clock;
using std::chrono::milliseconds;

/// A failure that another try may not meet.
class TransientError : public Error {
 public:
  explicit TransientError(const std::string& message, bool answered = true)
      : Error(TENON_ERROR_UNAVAILABLE, message), answered_(answered) {}

  /// Whether the server was there at all.
  bool answered() const { return answered_; }

 private:
  bool answered_;
};

/// The headers of the last answer, after any redirects.
struct Response {
  long status = 0;
  Validator validator;
  /// Of the whole file, even when this is a part.
  std::optional<uint64_t> file_size;
  std::optional<uint64_t> range_start;
  std::chrono::seconds retry_after{0};
  /// Otherwise the body ends when the connection closes, just as a broken one does.
  bool marks_end = false;
};

/// What it throws ends the request, and comes out of Client::get.
class Receiver {
 public:
  /// Returns whether the body is wanted.
  virtual bool begin(const Response& response) = 0;
  virtual void append(std::string_view bytes) = 0;
  /// Called every few milliseconds, even while nothing arrives.
  virtual void tick() = 0;

 protected:
  ~Receiver() = default;
};

struct ClientSettings {
  milliseconds silence_limit;  ///< 0 is none.
  std::string proxy;
  std::string ca_file;
};

class Client {
 public:
  explicit Client(ClientSettings settings);

  void get(const std::string& address, const std::vector<std::string>& headers, Receiver& receiver);

 private:
  ClientSettings settings_;
  std::shared_ptr<void> connections_;
};

}  // namespace tenon::http

// Calls into libtenon that may be long: they let other Python threads run, and pass on its log.
#pragma once

#include <nanobind/nanobind.h>

#include <chrono>
#include <string_view>
#include <thread>

#include "tenon/tenon.hpp"

namespace tenon::python {

namespace nb = nanobind;

/// Bytes that are not UTF-8, as a model's names may be, become U+FFFD.
nb::str text_of(std::string_view bytes);

/// The library logs from any thread, under a lock. To wait for the GIL there could deadlock, so
/// messages wait in a queue until a call returns to Python.
void queue_message(tenon_log_level level, std::string_view message);
void deliver_messages();

/// At exit, Python unwinds a daemon thread that asks for the GIL, which from a destructor would
/// abort the process. Such a thread waits for the end here instead.
class ReleasedGil {
 public:
  ReleasedGil() = default;
  ReleasedGil(const ReleasedGil&) = delete;
  ReleasedGil& operator=(const ReleasedGil&) = delete;

  ~ReleasedGil() {
    try {
      PyEval_RestoreThread(state_);
    } catch (...) {
      while (true) {
        std::this_thread::sleep_for(std::chrono::hours(1));
      }
    }
  }

 private:
  PyThreadState* state_ = PyEval_SaveThread();
};

template <class Function>
auto without_gil(const Function& function) {
  struct Delivery {
    ~Delivery() { deliver_messages(); }
  } const delivery;
  const ReleasedGil released;
  return function();
}

/// Makes a tenon::Error into the Python exception for its code.
void translate_errors();

}  // namespace tenon::python

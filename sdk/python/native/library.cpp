#include "library.hpp"

#include <atomic>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

namespace tenon::python {
namespace {

struct MessageQueue {
  std::mutex mutex;
  std::vector<std::pair<tenon_log_level, std::string>> messages;
  std::atomic<bool> has_messages = false;
};

/// Never destroyed: a driver's thread may log while the process exits.
MessageQueue& message_queue() {
  static auto* const queue = new MessageQueue;
  return *queue;
}

}  // namespace

nb::str text_of(std::string_view bytes) {
  const auto size = static_cast<Py_ssize_t>(bytes.size());
  PyObject* text = PyUnicode_DecodeUTF8(bytes.data(), size, "replace");
  if (text == nullptr) {
    throw nb::python_error();
  }
  return nb::steal<nb::str>(text);
}

void queue_message(tenon_log_level level, std::string_view message) {
  MessageQueue& queue = message_queue();
  const std::lock_guard lock(queue.mutex);
  queue.messages.emplace_back(level, message);
  queue.has_messages = true;
}

void deliver_messages() {
  MessageQueue& queue = message_queue();
  if (!queue.has_messages) {
    return;
  }
  std::unique_lock lock(queue.mutex);
  const auto messages = std::exchange(queue.messages, {});
  queue.has_messages = false;
  lock.unlock();
  try {
    const nb::object log = nb::module_::import_("tenon._reports").attr("log");
    for (const auto& [level, message] : messages) {
      log(level, text_of(message));
    }
  } catch (nb::python_error& error) {
    error.discard_as_unraisable("tenon's log");
  } catch (const std::exception&) {
    // A destructor calls this, and a lost message is no reason to end the process.
  }
}

void translate_errors() {
  nb::register_exception_translator([](const std::exception_ptr& thrown, void* /*payload*/) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Error& error) {
      const nb::object type =
          nb::module_::import_("tenon._reports").attr("error_type")(error.code());
      PyErr_SetObject(type.ptr(), text_of(error.what()).ptr());
    }
  });
}

}  // namespace tenon::python

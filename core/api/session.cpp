#include "core/model/session.hpp"

#include <algorithm>

#include "core/api/model_handles.hpp"
#include "core/model/background.hpp"
#include "core/runtime/from_abi.hpp"

struct tenon_session {
  explicit tenon_session(std::shared_ptr<const tenon::Model> model) : session(std::move(model)) {}

  tenon::Session session;
  tenon::Background background{session};
};

namespace tenon {
namespace {

bool is_idle(const tenon_session* handle) {
  return handle != nullptr && !handle->background.is_busy();
}

/// The session of a handle, and as constant as that is.
auto& idle(auto* handle) {
  if (!is_idle(not_null(handle, "session"))) {
    fail(TENON_ERROR_INVALID_ARGUMENT, "the session is in an asynchronous run; wait for it first");
  }
  return handle->session;
}

/// What befell an earlier run does not concern the next one.
Session& ready_to_run(tenon_session* handle) {
  Session& session = idle(handle);
  handle->background.forget_error();
  session.workspace().forget_cancel();
  return session;
}

std::span<const size_t> selection(const size_t* outputs, size_t count) {
  return {count > 0 ? not_null(outputs, "outputs") : nullptr, count};
}

}  // namespace
}  // namespace tenon

using tenon::element_or_null;
using tenon::guarded;
using tenon::idle;
using tenon::is_idle;
using tenon::not_null;

tenon_error* tenon_session_create(const tenon_model* model, tenon_session** session) {
  return guarded([&] {
    not_null(session, "session");
    *session = new tenon_session(not_null(model, "model")->model);
  });
}

void tenon_session_destroy(tenon_session* session) {
  delete session;
}

tenon_error* tenon_session_set_placeholder(tenon_session* session, const char* name, int64_t size) {
  return guarded([&] { idle(session).set_placeholder(not_null(name, "name"), size); });
}

tenon_error* tenon_session_input_view(tenon_session* session, size_t index, tenon_tensor* view) {
  return guarded([&] { *not_null(view, "view") = idle(session).input_view(index).view().raw(); });
}

tenon_error* tenon_session_set_input(tenon_session* session, size_t index,
                                     const tenon_value* value) {
  return guarded([&] { idle(session).set_input(index, not_null(value, "value")->datum); });
}

tenon_error* tenon_session_set_output(tenon_session* session, size_t index,
                                      const tenon_value* value) {
  return guarded(
      [&] { idle(session).set_output(index, value != nullptr ? &value->datum : nullptr); });
}

tenon_error* tenon_session_run(tenon_session* session, const size_t* outputs, size_t count) {
  return guarded([&] { tenon::ready_to_run(session).run(tenon::selection(outputs, count)); });
}

tenon_error* tenon_session_submit(tenon_session* session, const size_t* outputs, size_t count,
                                  const char* backend, const void* sync) {
  return guarded([&] {
    tenon::Session& ready = tenon::ready_to_run(session);
    const std::span selected = tenon::selection(outputs, count);
    if (sync != nullptr) {
      ready.synchronise(not_null(backend, "backend"), tenon::checked_native(sync, "sync"));
    }
    ready.submit(selected);
  });
}

tenon_error* tenon_session_wait(tenon_session* session) {
  return guarded([&] {
    not_null(session, "session")->background.wait();
    idle(session).wait();
  });
}

tenon_error* tenon_session_run_async(tenon_session* session, const size_t* outputs, size_t count,
                                     tenon_done_fn done, void* user) {
  return guarded([&] {
    idle(session);
    const std::span selected = tenon::selection(outputs, count);
    session->background.start({{selected.begin(), selected.end()}, done, user});
  });
}

void tenon_session_cancel(tenon_session* session) {
  if (session != nullptr) {
    session->session.workspace().cancel();
  }
}

tenon_error* tenon_session_trim(tenon_session* session) {
  return guarded([&] { idle(session).trim(); });
}

tenon_error* tenon_session_output_view(tenon_session* session, size_t index, tenon_tensor* view) {
  return guarded([&] { *not_null(view, "view") = idle(session).output_view(index).view().raw(); });
}

tenon_error* tenon_session_output(tenon_session* session, size_t index, tenon_value** value) {
  return guarded([&] {
    not_null(value, "value");
    *value = new tenon_value{idle(session).output(index)};
  });
}

tenon_error* tenon_session_set_profiling(tenon_session* session, int32_t enabled) {
  return guarded([&] { idle(session).workspace().set_profiling(enabled != 0); });
}

size_t tenon_session_timing_count(const tenon_session* session) {
  return is_idle(session) ? session->session.workspace().timings().size() : 0;
}

const tenon_timing* tenon_session_timing(const tenon_session* session, size_t index) {
  return is_idle(session) ? element_or_null(session->session.workspace().timings(), index)
                          : nullptr;
}

tenon_error* tenon_session_counters(const tenon_session* session, tenon_counters* counters) {
  return guarded([&] {
    not_null(counters, "counters");
    tenon::check_size(*counters, counters->reserved_bytes, "tenon_counters");
    tenon_counters known = idle(session).workspace().counters();
    known.size = std::min(known.size, counters->size);
    std::memcpy(counters, &known, known.size);
  });
}

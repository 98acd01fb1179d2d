#include "opengl/adopted_context.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "opengl/saved_state.hpp"
#include "os/library.hpp"

namespace tenon::opengl {
namespace {

struct WindowSystem {
  const char* library;
  const char* current_context;
  const char* find_function;
};

constexpr WindowSystem kWindowSystems[] = {
    {"libEGL.so.1", "eglGetCurrentContext", "eglGetProcAddress"},
    {"libGLX.so.0", "glXGetCurrentContext", "glXGetProcAddressARB"},
    {"libGL.so.1", "glXGetCurrentContext", "glXGetProcAddressARB"},
};

/// Some drivers offer many more, and each one costs every call some time to save.
constexpr uint32_t kMostAdoptedBindings = 16;

}  // namespace

AdoptedContext::AdoptedContext(void* handle, plugin::Context host) : host_(host) {
  FindFunction find = nullptr;
  for (const WindowSystem& system : kWindowSystems) {
    // A library that the application has not loaded has no context.
    const std::optional<os::Library> library = os::Library::if_loaded(system.library);
    if (library && handle_ == nullptr) {
      current_ = reinterpret_cast<void* (*)()>(library->find(system.current_context));
      find = reinterpret_cast<FindFunction>(library->find(system.find_function));
      handle_ = current_ != nullptr && find != nullptr ? current_() : nullptr;
    }
  }
  if (handle_ == nullptr || (handle != nullptr && handle != handle_)) {
    throw Error(TENON_ERROR_INVALID_ARGUMENT,
                "the EGL or GLX context to adopt is not current on this thread");
  }
  driver_ = Driver::inspect(find);
  uint32_t& bindings = driver_.limits.max_buffers_per_kernel;
  bindings = std::min(bindings, kMostAdoptedBindings);
}

void AdoptedContext::enter(const std::function<void()>& task) {
  if (is_entered_) {
    return task();
  }
  const Gl& gl = driver_.gl;
  set_aside_errors();
  SavedState saved(gl);
  saved.program();
  saved.storage_buffers(driver_.limits.max_buffers_per_kernel);
  saved.uniform_buffers(1);
  saved.buffer(GL_COPY_READ_BUFFER, GL_COPY_READ_BUFFER_BINDING);
  saved.buffer(GL_COPY_WRITE_BUFFER, GL_COPY_WRITE_BUFFER_BINDING);

  // Neither side knows how the other's shaders write, or how it will read.
  const auto cross = [&](bool inwards) {
    gl.MemoryBarrier(GL_ALL_BARRIER_BITS);
    is_entered_ = inwards;
  };
  cross(true);
  try {
    task();
  } catch (...) {
    cross(false);
    throw;
  }
  cross(false);
}

/// The application's errors would pass for ours, and OpenGL has no way to raise them again.
void AdoptedContext::set_aside_errors() const {
  if (const GLenum error = driver_.gl.take_error(); error != GL_NO_ERROR) {
    host_.log(TENON_LOG_WARNING,
              fmt::format("the application left OpenGL error {:#06x} unread", error));
  }
}

}  // namespace tenon::opengl

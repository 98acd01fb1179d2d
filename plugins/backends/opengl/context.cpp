#include "opengl/context.hpp"

#include <fmt/core.h>

namespace tenon::opengl {

void Context::run(const char* action, const Work& work) {
  if (is_lost_) {
    check(GL_CONTEXT_LOST, action);
  }
  if (!is_reachable()) {
    throw Error(TENON_ERROR_INVALID_ARGUMENT,
                fmt::format("could not {}: the application's OpenGL context is not current on "
                            "this thread",
                            action));
  }
  const auto task = [&] {
    const Gl& gl = driver_.gl;
    std::exception_ptr failure;
    try {
      delete_discarded();
      work(gl);
    } catch (...) {
      failure = std::current_exception();
    }
    GLenum error = gl.take_error();
    if (error == GL_CONTEXT_LOST ||
        (gl.GetGraphicsResetStatus != nullptr && gl.GetGraphicsResetStatus() != GL_NO_ERROR)) {
      is_lost_ = true;
      error = GL_CONTEXT_LOST;
    }
    // These two explain whatever else went wrong.
    if (failure && error != GL_CONTEXT_LOST && error != GL_OUT_OF_MEMORY) {
      std::rethrow_exception(failure);
    }
    check(error, action);
  };
  enter(std::cref(task));
}

void Context::delete_discarded() {
  std::vector<Work> deletions;
  {
    const std::lock_guard lock(discarded_mutex_);
    deletions.swap(discarded_);
  }
  for (const Work& deletion : deletions) {
    deletion(driver_.gl);
  }
}

}  // namespace tenon::opengl

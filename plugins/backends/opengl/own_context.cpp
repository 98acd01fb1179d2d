#include "opengl/own_context.hpp"

namespace tenon::opengl {

OwnContext::OwnContext(const EglDevice& device, std::span<const ContextKind> kinds) {
  worker_.call([&] { open(device, kinds); });
  // The caller, the worker and the driver each need a core; a software driver needs them all.
  if (!driver_.is_software && std::thread::hardware_concurrency() > 2) {
    worker_.start_polling();
  }
}

OwnContext::~OwnContext() {
  worker_.call([this] { egl_.reset(); });
}

void OwnContext::open(const EglDevice& device, std::span<const ContextKind> kinds) {
  std::string problems;
  for (const ContextKind kind : kinds) {
    try {
      egl_.emplace(device, kind);
      driver_ = Driver::inspect(EglContext::finder());
      if (driver_.gl.MaxShaderCompilerThreads != nullptr) {
        driver_.gl.MaxShaderCompilerThreads(std::thread::hardware_concurrency());
      }
      return;
    } catch (const Error& error) {
      egl_.reset();
      if (error.code() == TENON_ERROR_OUT_OF_MEMORY) {
        throw;
      }
      if (problems != error.what()) {
        problems.append(problems.empty() ? "" : ", and ").append(error.what());
      }
    } catch (...) {
      egl_.reset();  // on its own thread
      throw;
    }
  }
  throw Error(TENON_ERROR_UNAVAILABLE, problems);
}

}  // namespace tenon::opengl

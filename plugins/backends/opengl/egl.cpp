#include "opengl/egl.hpp"

#include <fmt/core.h>

#include "os/library.hpp"
#include "tenon/common.hpp"

namespace tenon::opengl {
namespace {

#define TENON_EGL_FUNCTIONS(X)                              \
  X(GetError, PFNEGLGETERRORPROC)                           \
  X(QueryString, PFNEGLQUERYSTRINGPROC)                     \
  X(QueryDevicesEXT, PFNEGLQUERYDEVICESEXTPROC)             \
  X(QueryDeviceStringEXT, PFNEGLQUERYDEVICESTRINGEXTPROC)   \
  X(GetPlatformDisplayEXT, PFNEGLGETPLATFORMDISPLAYEXTPROC) \
  X(GetDisplay, PFNEGLGETDISPLAYPROC)                       \
  X(Initialize, PFNEGLINITIALIZEPROC)                       \
  X(BindAPI, PFNEGLBINDAPIPROC)                             \
  X(ChooseConfig, PFNEGLCHOOSECONFIGPROC)                   \
  X(CreateContext, PFNEGLCREATECONTEXTPROC)                 \
  X(DestroyContext, PFNEGLDESTROYCONTEXTPROC)               \
  X(MakeCurrent, PFNEGLMAKECURRENTPROC)                     \
  X(ReleaseThread, PFNEGLRELEASETHREADPROC)

struct Egl {
  FindFunction find = nullptr;
#define TENON_EGL_DECLARE(name, Type) Type name = nullptr;
  TENON_EGL_FUNCTIONS(TENON_EGL_DECLARE)
#undef TENON_EGL_DECLARE
};

constexpr const char* kEglLibrary = "libEGL.so.1";

[[noreturn]] void fail_without_egl() {
  throw Error(TENON_ERROR_UNAVAILABLE,
              fmt::format("the EGL library, {}, is not installed", kEglLibrary));
}

os::Library load_egl() {
  try {
    return os::Library(kEglLibrary);
  } catch (const std::runtime_error&) {
    fail_without_egl();
  }
}

Egl open_egl() {
  const os::Library library = load_egl();
  void* entry = library.find("eglGetProcAddress");
  if (entry == nullptr) {
    fail_without_egl();
  }
  Egl egl{reinterpret_cast<FindFunction>(entry)};
  // Before EGL 1.5, that finds only the functions of extensions.
  const auto find = [&](const char* name) {
    const Function function = egl.find(name);
    return function != nullptr ? function : reinterpret_cast<Function>(library.find(name));
  };
#define TENON_EGL_LOAD(name, Type) egl.name = reinterpret_cast<Type>(find("egl" #name));
  TENON_EGL_FUNCTIONS(TENON_EGL_LOAD)
#undef TENON_EGL_LOAD
  return egl;
}

const Egl& egl() {
  static const Egl functions = open_egl();
  return functions;
}

bool lists(const char* extensions, const std::string& name) {
  return extensions != nullptr &&
         fmt::format(" {} ", extensions).find(" " + name + " ") != std::string::npos;
}

[[noreturn]] void fail_in_egl(const std::string& problem) {
  const EGLint error = egl().GetError();
  if (error == EGL_BAD_ALLOC) {
    throw Error(TENON_ERROR_OUT_OF_MEMORY, "the OpenGL driver is out of memory");
  }
  throw Error(TENON_ERROR_UNAVAILABLE, fmt::format("{} (EGL error {:#06x})", problem, error));
}

EglDevice describe(EGLDeviceEXT handle) {
  const char* extensions = egl().QueryDeviceStringEXT(handle, EGL_EXTENSIONS);
  const char* name = lists(extensions, "EGL_EXT_device_query_name")
                         ? egl().QueryDeviceStringEXT(handle, EGL_RENDERER_EXT)
                         : nullptr;
  return {handle, name != nullptr ? name : "", lists(extensions, "EGL_MESA_device_software")};
}

/// It is never terminated: the application, and other runtimes, get the same one.
EGLDisplay open_display(const EglDevice& device) {
  EGLDisplay display =
      device.handle != nullptr
          ? egl().GetPlatformDisplayEXT(EGL_PLATFORM_DEVICE_EXT, device.handle, nullptr)
          : egl().GetDisplay(EGL_DEFAULT_DISPLAY);
  if (display == EGL_NO_DISPLAY || egl().Initialize(display, nullptr, nullptr) == EGL_FALSE) {
    fail_in_egl(device.handle != nullptr ? "the driver failed to start"
                                         : "no OpenGL driver is installed");
  }
  return display;
}

EGLConfig choose_config(EGLDisplay display, ContextKind kind) {
  EGLConfig config = EGL_NO_CONFIG_KHR;
  if (!lists(egl().QueryString(display, EGL_EXTENSIONS), "EGL_KHR_no_config_context")) {
    const EGLint api = kind == ContextKind::kDesktop ? EGL_OPENGL_BIT : EGL_OPENGL_ES3_BIT;
    const EGLint wanted[] = {EGL_RENDERABLE_TYPE, api, EGL_SURFACE_TYPE, 0, EGL_NONE};
    EGLint count = 0;
    egl().ChooseConfig(display, wanted, &config, 1, &count);
  }
  return config;
}

EGLContext create_context(EGLDisplay display, ContextKind kind) {
  const bool desktop = kind == ContextKind::kDesktop;
  EGLConfig config = choose_config(display, kind);
  // A context learns of a reset of the GPU only if it asks to, which not every driver allows.
  const EGLint notification = desktop ? EGL_CONTEXT_OPENGL_RESET_NOTIFICATION_STRATEGY
                                      : EGL_CONTEXT_OPENGL_RESET_NOTIFICATION_STRATEGY_EXT;
  if (egl().BindAPI(desktop ? EGL_OPENGL_API : EGL_OPENGL_ES_API) != EGL_FALSE) {
    for (const EGLint notification_or_end : {notification, EGLint{EGL_NONE}}) {
      const EGLint attributes[] = {EGL_CONTEXT_MAJOR_VERSION,
                                   desktop ? 4 : 3,
                                   EGL_CONTEXT_MINOR_VERSION,
                                   desktop ? 3 : 1,
                                   notification_or_end,
                                   EGL_LOSE_CONTEXT_ON_RESET,
                                   EGL_NONE};
      if (EGLContext context = egl().CreateContext(display, config, EGL_NO_CONTEXT, attributes)) {
        return context;
      }
    }
  }
  fail_in_egl(desktop ? "the driver has no OpenGL 4.3" : "the driver has no OpenGL ES 3.1");
}

}  // namespace

std::vector<EglDevice> list_egl_devices() {
  EGLint count = 0;
  if (!lists(egl().QueryString(EGL_NO_DISPLAY, EGL_EXTENSIONS), "EGL_EXT_platform_device") ||
      egl().QueryDevicesEXT(0, nullptr, &count) == EGL_FALSE || count == 0) {
    return {EglDevice()};
  }
  std::vector<EGLDeviceEXT> handles(count);
  egl().QueryDevicesEXT(count, handles.data(), &count);
  handles.resize(count);
  std::vector<EglDevice> devices;
  devices.reserve(handles.size());
  for (EGLDeviceEXT handle : handles) {
    devices.push_back(describe(handle));
  }
  return devices;
}

EglContext::EglContext(const EglDevice& device, ContextKind kind)
    : display_(open_display(device)), handle_(create_context(display_, kind)) {
  if (egl().MakeCurrent(display_, EGL_NO_SURFACE, EGL_NO_SURFACE, handle_) == EGL_FALSE) {
    egl().DestroyContext(display_, handle_);
    throw Error(TENON_ERROR_UNAVAILABLE, "the driver's contexts do not work without a surface");
  }
}

EglContext::~EglContext() {
  egl().MakeCurrent(display_, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
  egl().DestroyContext(display_, handle_);
  egl().ReleaseThread();
}

FindFunction EglContext::finder() {
  return egl().find;
}

}  // namespace tenon::opengl

// An EGL library that passes everything on to the real one, notes some calls of OpenGL, and goes
// wrong on request. It reads these variables at every call:
//   FAULTY_EGL_TRACE      a file, to which it appends a line for each call that it notes
//   FAULTY_EGL_GPU        if set, the software device passes for a GPU
//   FAULTY_EGL_TWINS      if set, the first device is listed twice, and no other
//   FAULTY_EGL_SHORT_ONCE if set, the first display that is started lacks memory
//   FAULTY_EGL_MEMORY     the most bytes that one buffer may have
//   FAULTY_EGL_FULL_AT    the number, from 0 since it changed, of the one buffer that is refused
//   FAULTY_EGL_THREADS    the most threads that a workgroup may have
//   FAULTY_EGL_RESET      if set, a dispatch resets the GPU, which loses the thread's context
//   FAULTY_EGL_UPDATED    if set, the driver refuses every program binary
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/glcorearb.h>
#include <dlfcn.h>

#include <atomic>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <utility>

namespace {

using Function = void (*)();

thread_local GLenum pending_error = GL_NO_ERROR;
thread_local bool is_short = false;
thread_local bool is_lost = false;
std::atomic<int64_t> objects = 0;

template <class Type>
Type real(const char* name) {
  static const auto find = reinterpret_cast<Function (*)(const char*)>(
      dlsym(dlopen(REAL_EGL, RTLD_NOW | RTLD_LOCAL), "eglGetProcAddress"));
  return reinterpret_cast<Type>(find(name));
}

bool is_set(const char* variable) {
  return std::getenv(variable) != nullptr;
}

void note(const char* call, long long first = 0, long long second = 0) {
  const char* path = std::getenv("FAULTY_EGL_TRACE");
  if (std::FILE* file = path != nullptr ? std::fopen(path, "a") : nullptr) {
    std::fprintf(file, "%s %lld %lld\n", call, first, second);
    std::fclose(file);
  }
}

EGLBoolean initialize(EGLDisplay display, EGLint* major, EGLint* minor) {
  note("initialize");
  static std::atomic<int> starts = 0;
  is_short = starts++ == 0 && is_set("FAULTY_EGL_SHORT_ONCE");
  return is_short ? EGL_FALSE : real<PFNEGLINITIALIZEPROC>("eglInitialize")(display, major, minor);
}

EGLint get_egl_error() {
  return std::exchange(is_short, false) ? EGL_BAD_ALLOC : real<PFNEGLGETERRORPROC>("eglGetError")();
}

EGLBoolean query_devices(EGLint room, EGLDeviceEXT* devices, EGLint* count) {
  const EGLBoolean result =
      real<PFNEGLQUERYDEVICESEXTPROC>("eglQueryDevicesEXT")(room, devices, count);
  if (is_set("FAULTY_EGL_TWINS")) {
    *count = 2;
    if (devices != nullptr) {
      devices[1] = devices[0];
    }
  }
  return result;
}

const char* query_device_string(EGLDeviceEXT device, EGLint key) {
  note("query_device");
  return is_set("FAULTY_EGL_GPU")
             ? ""
             : real<PFNEGLQUERYDEVICESTRINGEXTPROC>("eglQueryDeviceStringEXT")(device, key);
}

const GLubyte* get_string(GLenum key) {
  return key == GL_RENDERER && is_set("FAULTY_EGL_GPU")
             ? reinterpret_cast<const GLubyte*>("Pretend GPU")
             : real<PFNGLGETSTRINGPROC>("glGetString")(key);
}

void get_integer(GLenum key, GLint* value) {
  real<PFNGLGETINTEGERVPROC>("glGetIntegerv")(key, value);
  const char* most = std::getenv("FAULTY_EGL_THREADS");
  if (most != nullptr && key == GL_MAX_COMPUTE_WORK_GROUP_INVOCATIONS) {
    *value = std::atoi(most);
  }
}

GLenum get_error() {
  return pending_error != GL_NO_ERROR ? std::exchange(pending_error, GL_NO_ERROR)
                                      : real<PFNGLGETERRORPROC>("glGetError")();
}

/// A reset is reported once.
GLenum get_reset_status() {
  return std::exchange(is_lost, false) ? GL_GUILTY_CONTEXT_RESET : GL_NO_ERROR;
}

bool is_full_now() {
  thread_local std::string last_setting;
  thread_local long long buffers = 0;
  const char* setting = std::getenv("FAULTY_EGL_FULL_AT");
  const std::string text = setting != nullptr ? setting : "";
  buffers = std::exchange(last_setting, text) == text ? buffers + 1 : 0;
  return text == std::to_string(buffers);
}

void buffer_storage(GLenum target, GLsizeiptr bytes, const void* data, GLbitfield flags) {
  const char* most = std::getenv("FAULTY_EGL_MEMORY");
  if (is_full_now() || (most != nullptr && bytes > std::atoll(most))) {
    pending_error = GL_OUT_OF_MEMORY;
    return;
  }
  GLint name = 0;
  real<PFNGLGETINTEGERVPROC>("glGetIntegerv")(GL_COPY_WRITE_BUFFER_BINDING, &name);
  note("allocate", name, bytes);
  real<PFNGLBUFFERSTORAGEPROC>("glBufferStorage")(target, bytes, data, flags);
}

void gen_buffers(GLsizei count, GLuint* names) {
  objects += count;
  real<PFNGLGENBUFFERSPROC>("glGenBuffers")(count, names);
}

void delete_buffers(GLsizei count, const GLuint* names) {
  for (GLsizei index = 0; index < count; ++index) {
    note("delete", names[index]);
    objects -= names[index] != 0 ? 1 : 0;
  }
  real<PFNGLDELETEBUFFERSPROC>("glDeleteBuffers")(count, names);
}

GLsync fence_sync(GLenum condition, GLbitfield flags) {
  ++objects;
  return real<PFNGLFENCESYNCPROC>("glFenceSync")(condition, flags);
}

void delete_sync(GLsync fence) {
  --objects;
  real<PFNGLDELETESYNCPROC>("glDeleteSync")(fence);
}

GLuint create_program() {
  ++objects;
  return real<PFNGLCREATEPROGRAMPROC>("glCreateProgram")();
}

void delete_program(GLuint program) {
  objects -= program != 0 ? 1 : 0;
  real<PFNGLDELETEPROGRAMPROC>("glDeleteProgram")(program);
}

void compile_shader(GLuint shader) {
  note("compile");
  real<PFNGLCOMPILESHADERPROC>("glCompileShader")(shader);
}

void program_binary(GLuint program, GLenum format, const void* binary, GLsizei bytes) {
  note("binary");
  real<PFNGLPROGRAMBINARYPROC>("glProgramBinary")(
      program, is_set("FAULTY_EGL_UPDATED") ? format + 1 : format, binary, bytes);
}

void dispatch(GLuint x, GLuint y, GLuint z) {
  note("dispatch");
  is_lost = is_set("FAULTY_EGL_RESET");
  real<PFNGLDISPATCHCOMPUTEPROC>("glDispatchCompute")(x, y, z);
}

void barrier(GLbitfield bits) {
  note("barrier");
  real<PFNGLMEMORYBARRIERPROC>("glMemoryBarrier")(bits);
}

void flush() {
  note("flush");
  real<PFNGLFLUSHPROC>("glFlush")();
}

template <class Type>
Function erased(Type function) {
  return reinterpret_cast<Function>(function);
}

}  // namespace

/// The buffers, fences and programs that exist now.
extern "C" __attribute__((visibility("default"))) int64_t faulty_egl_objects() {
  return objects;
}

extern "C" __attribute__((visibility("default"))) Function eglGetProcAddress(const char* name) {
  const std::pair<const char*, Function> replacements[] = {
      {"eglInitialize", erased(initialize)},
      {"eglGetError", erased(get_egl_error)},
      {"eglQueryDevicesEXT", erased(query_devices)},
      {"eglQueryDeviceStringEXT", erased(query_device_string)},
      {"glGetString", erased(get_string)},
      {"glGetIntegerv", erased(get_integer)},
      {"glGetError", erased(get_error)},
      {"glGetGraphicsResetStatusARB", erased(get_reset_status)},
      {"glBufferStorage", erased(buffer_storage)},
      {"glGenBuffers", erased(gen_buffers)},
      {"glDeleteBuffers", erased(delete_buffers)},
      {"glFenceSync", erased(fence_sync)},
      {"glDeleteSync", erased(delete_sync)},
      {"glCreateProgram", erased(create_program)},
      {"glDeleteProgram", erased(delete_program)},
      {"glCompileShader", erased(compile_shader)},
      {"glProgramBinary", erased(program_binary)},
      {"glDispatchCompute", erased(dispatch)},
      {"glMemoryBarrier", erased(barrier)},
      {"glFlush", erased(flush)},
  };
  for (const auto& [replaced, function] : replacements) {
    if (std::strcmp(name, replaced) == 0) {
      return function;
    }
  }
  return real<Function>(name);
}

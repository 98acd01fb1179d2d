#include "gpu/shaderc.hpp"

#include <fmt/core.h>
#include <shaderc/shaderc.h>

#include <cstring>
#include <mutex>

#include "gpu/cache_keys.hpp"
#include "os/library.hpp"
#include "os/system.hpp"

namespace tenon::gpu {
namespace {

template <class Object>
Object* or_out_of_memory(Object* created) {
  return created != nullptr ? created : throw std::bad_alloc();
}

}  // namespace

#define TENON_SHADERC_FUNCTIONS(X)          \
  X(compiler_initialize)                    \
  X(compile_options_initialize)             \
  X(compile_options_release)                \
  X(compile_options_set_target_env)         \
  X(compile_options_set_optimization_level) \
  X(compile_into_spv)                       \
  X(result_release)                         \
  X(result_get_compilation_status)          \
  X(result_get_error_message)               \
  X(result_get_length)                      \
  X(result_get_bytes)

struct Shaderc::Library {
// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares a member
#define TENON_SHADERC_DECLARE(name) decltype(&shaderc_##name) name = nullptr;
  TENON_SHADERC_FUNCTIONS(TENON_SHADERC_DECLARE)
#undef TENON_SHADERC_DECLARE

  /// Never freed: its tables take long to build, and threads may still use them at exit.
  shaderc_compiler_t started_compiler() {
    const std::lock_guard lock(mutex);
    if (compiler == nullptr) {
      compiler = or_out_of_memory(compiler_initialize());
    }
    return compiler;
  }

  std::mutex mutex;
  shaderc_compiler_t compiler = nullptr;
};

namespace {

void* required_function(const os::Library& library, const char* name) {
  void* function = library.find(name);
  if (function == nullptr) {
    throw std::runtime_error(fmt::format("it lacks {}", name));
  }
  return function;
}

}  // namespace

#ifdef TENON_SHADERC_IS_A_DLL
Shaderc Shaderc::built_in() {
  static const auto* const shaderc = new Shaderc([] {
    const std::string name = "shaderc_shared.dll";
    try {
      return load(name);
    } catch (const Error&) {
      const std::string sdk = os::environment_variable("VULKAN_SDK");
      if (sdk.empty()) {
        throw;
      }
      return load(sdk + "/Bin/" + name);
    }
  }());
  return *shaderc;
}
#else
Shaderc Shaderc::built_in() {
  static const auto* const shaderc = new Shaderc([] {
    auto linked = std::make_shared<Library>();
#define TENON_SHADERC_TAKE(name) linked->name = shaderc_##name;
    TENON_SHADERC_FUNCTIONS(TENON_SHADERC_TAKE)
#undef TENON_SHADERC_TAKE
    return linked;
  }());
  return *shaderc;
}
#endif

Shaderc Shaderc::load(const std::string& library) {
  try {
    const os::Library opened(library);
    auto loaded = std::make_shared<Library>();
#define TENON_SHADERC_FIND(name) \
  loaded->name =                 \
      reinterpret_cast<decltype(&shaderc_##name)>(required_function(opened, "shaderc_" #name));
    TENON_SHADERC_FUNCTIONS(TENON_SHADERC_FIND)
#undef TENON_SHADERC_FIND
    return Shaderc(std::move(loaded));
  } catch (const std::runtime_error& error) {
    throw Error(TENON_ERROR_UNAVAILABLE,
                fmt::format("cannot load shaderc from '{}': {}", library, error.what()));
  }
}

Shaderc Shaderc::installed() {
  for (const char* name : {"libshaderc_shared.so.1", "libshaderc.so.1"}) {
    try {
      return load(name);
    } catch (const Error&) {
      continue;  // absent, or broken as Debian 12's is
    }
  }
  return built_in();
}

bool Shaderc::knows(const std::string& extension, plugin::Context context) const {
  const std::string key =
      fmt::format("shaderc-knows-{}-{}", extension,
                  identity_of_file_with(reinterpret_cast<void*>(library_->compile_into_spv)));
  if (const auto answer = context.cache_load(key); answer && answer->size() == 1) {
    return answer->data()[0] != std::byte{0};
  }
  bool known = true;
  try {
    compile({"trial", "#version 450\n#extension " + extension + " : require\nvoid main() {}\n"},
            false);
  } catch (const Error&) {
    known = false;
  }
  context.cache_store(key, std::as_bytes(std::span(&known, 1)));
  return known;
}

std::vector<uint32_t> Shaderc::compile(const Shader& shader, bool optimise) const {
  Library& api = *library_;
  shaderc_compiler_t compiler = api.started_compiler();
  const auto own = []<class Object>(Object* created, void (*release)(Object*)) {
    return std::shared_ptr<Object>(or_out_of_memory(created), release);
  };

  const auto options = own(api.compile_options_initialize(), api.compile_options_release);
  const std::string& source = shader.source;
  const bool needs_1_3 = source.find("#extension GL_NV_cooperative_matrix2") != std::string::npos;
  api.compile_options_set_target_env(
      options.get(), shaderc_target_env_vulkan,
      needs_1_3 ? shaderc_env_version_vulkan_1_3 : shaderc_env_version_vulkan_1_1);
  api.compile_options_set_optimization_level(
      options.get(),
      optimise ? shaderc_optimization_level_performance : shaderc_optimization_level_zero);

  const auto result =
      own(api.compile_into_spv(compiler, source.data(), source.size(), shaderc_compute_shader,
                               shader.name.c_str(), "main", options.get()),
          api.result_release);
  const shaderc_compilation_status status = api.result_get_compilation_status(result.get());
  if (status == shaderc_compilation_status_internal_error &&
      *api.result_get_error_message(result.get()) == '\0') {
    throw std::bad_alloc();  // which shaderc has swallowed
  }
  if (status != shaderc_compilation_status_success) {
    throw Error(TENON_ERROR_INTERNAL, fmt::format("{}{}", kCompileErrorPrefix,
                                                  api.result_get_error_message(result.get())));
  }
  std::vector<uint32_t> words(api.result_get_length(result.get()) / sizeof(uint32_t));
  std::memcpy(words.data(), api.result_get_bytes(result.get()), words.size() * sizeof(uint32_t));
  return words;
}

}  // namespace tenon::gpu

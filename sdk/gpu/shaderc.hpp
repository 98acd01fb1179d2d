// The GLSL compiler: the copy that is linked in, or a newer one that the machine has.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "gpu/device.hpp"

namespace tenon::gpu {

/// In the error for a shader that does not compile, the compiler's own messages follow this.
inline constexpr std::string_view kCompileErrorPrefix = "a shader does not compile: ";

/// Safe from any thread.
class Shaderc {
 public:
  /// A Windows build that has none loads shaderc_shared.dll, and throws as load() does.
  static Shaderc built_in();
  /// A shared library, by path or name. Throws TENON_ERROR_UNAVAILABLE if it does not load.
  static Shaderc load(const std::string& library);
  /// The system's shared shaderc, or else the one that is linked in.
  static Shaderc installed();

  /// The answer is kept in the compile cache, since a compiler is slow to start.
  bool knows(const std::string& extension, plugin::Context context) const;
  /// For Vulkan 1.1, unless an extension needs more.
  std::vector<uint32_t> compile(const Shader& shader, bool optimise) const;

 private:
  struct Library;

  explicit Shaderc(std::shared_ptr<Library> library) : library_(std::move(library)) {}

  std::shared_ptr<Library> library_;
};

}  // namespace tenon::gpu

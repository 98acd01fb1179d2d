// A kernel, described by data. Its text holds no extents, so one pipeline serves every shape.
//
//   KernelSpec spec{
//       .name = "scale",
//       .buffers = {reads("x"), writes("y")},
//       .parameters = {{"uint", "count"}, {"float", "factor"}},
//       .body = R"(void main() {
//         uint i = thread_index();
//         if (i < p.count) y(i) = x(i) * p.factor;
//       })"};
#pragma once

#include <array>
#include <bit>
#include <concepts>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

namespace tenon::gpu {

/// The body sees it as `name(i)`: item i, counted from the first element of the tensor that is
/// bound. That element must lie on a boundary between items.
struct BufferSpec {
  std::string name;
  /// float, vec2, vec4, int, ivec2, ivec4, uint, uvec2 or uvec4.
  std::string type = "float";
  bool written = false;
  /// Whether a float or vec4 is stored as float16. Such a buffer is read or written, never both,
  /// and a body that may meet one writes `name(i) = name_item(value)`.
  bool halved = false;
};

inline BufferSpec reads(std::string name, std::string type = "float") {
  return {std::move(name), std::move(type), false};
}

/// It may be read as well.
inline BufferSpec writes(std::string name, std::string type = "float") {
  return {std::move(name), std::move(type), true};
}

/// A value given at bind. The body sees it as `p.name`.
struct ParameterSpec {
  std::string type;  // uint, int or float
  std::string name;
  int count = 0;  // an array of this length, unless 0
};

/// Besides its buffers and parameters, the body can use:
///   group_id()       the workgroup's place in the grid, a uvec3; never read gl_WorkGroupID
///   thread_index()   the invocation's number in a grid that has only an x axis
///   WORKGROUP_SIZE   the invocations in a workgroup
///   INFINITY, NAN
struct KernelSpec {
  std::string name;
  std::vector<BufferSpec> buffers;
  std::vector<ParameterSpec> parameters;
  /// Compile-time values; each becomes a #define.
  std::vector<std::pair<std::string, int64_t>> config;
  std::array<uint32_t, 3> workgroup{256, 1, 1};
  std::vector<std::string> extensions;
  /// Functions that come before the body. See `include`.
  std::vector<std::string> library;
  /// GLSL 4.50, with `main`.
  std::string body;

  /// Appends to the library, unless the text is there already.
  void include(const std::string& text);
  /// The 32-bit words of its parameters. Three for the grid and one for each buffer come first.
  size_t parameter_words() const;
  /// Whether the parameters fit the 128 bytes of push constants that every device has. If not, they
  /// come in one more buffer, bound last.
  bool pushes_parameters() const { return parameter_words() <= 32; }
  /// Its buffers, and that one.
  uint32_t binding_count() const {
    return static_cast<uint32_t>(buffers.size() + (pushes_parameters() ? 0 : 1));
  }
  /// The whole shader, which is also the key of its pipeline.
  std::string source() const;
};

/// A kernel's place among those of its partition.
using KernelId = size_t;

/// The bytes of one item of a buffer.
int64_t item_bytes(const BufferSpec& buffer);

/// The value of one parameter, or of one element of an array. Pass a float for a float.
struct Word {
  uint32_t bits = 0;

  Word(float value) : bits(std::bit_cast<uint32_t>(value)) {}
  template <std::integral T>
  Word(T value) : bits(checked(static_cast<int64_t>(value))) {}

 private:
  /// Throws when 32 bits cannot hold it.
  static uint32_t checked(int64_t value);
};

/// Workgroups along x, y and z. A grid that is too large for the device is run in pieces.
using Grid = std::array<int64_t, 3>;

/// GLSL for exactly this value.
std::string float_literal(float value);

}  // namespace tenon::gpu

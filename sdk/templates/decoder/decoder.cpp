// A Tenon weight decoder. This encoding stores the first byte of every element, then every second
// byte, and so on: the exponents of floats then lie side by side, where they compress well.
#include <algorithm>
#include <string>

#include "tenon/plugin.hpp"

namespace {

using namespace tenon;

/// Where byte `index` of the tensor is stored.
size_t stored_position(const TensorView& tensor, size_t index) {
  const size_t width = byte_count(tensor.dtype(), 1);
  return index % width * (tensor.bytes() / width) + index / width;
}

struct MyDecoder {
  static constexpr const char* kName = "@NAME@";

  /// The bytes come from a file, so they may be unaligned, too few, or anything at all.
  static void decode(std::span<const std::byte> bytes, TensorView to) {
    if (bytes.size() != to.bytes()) {
      throw Error(TENON_ERROR_INVALID_MODEL, "expected " + std::to_string(to.bytes()) +
                                                 " bytes, found " + std::to_string(bytes.size()));
    }
    auto* elements = static_cast<std::byte*>(to.data());
    for (size_t index = 0; index < bytes.size(); ++index) {
      const std::byte stored = bytes[stored_position(to, index)];
      elements[index] = to.dtype() == DType::kBool ? std::min(stored, std::byte{1}) : stored;
    }
  }

  // These two are optional: without them, it only decodes.
  static uint64_t encoded_size(TensorView from) { return from.bytes(); }

  static void encode(TensorView from, std::span<std::byte> bytes) {
    const auto* elements = static_cast<const std::byte*>(from.data());
    for (size_t index = 0; index < bytes.size(); ++index) {
      bytes[stored_position(from, index)] = elements[index];
    }
  }
};

}  // namespace

TENON_PLUGIN("0.1", MyDecoder)

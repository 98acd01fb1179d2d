// The "raw" encoding: a tensor's elements as they lie in memory, little-endian, at any alignment.
#include <algorithm>
#include <bit>
#include <string>

#include "tenon/plugin.hpp"

namespace tenon {
namespace {

static_assert(std::endian::native == std::endian::little);

struct RawDecoder {
  static constexpr const char* kName = "raw";

  static void decode(std::span<const std::byte> bytes, TensorView to) {
    if (bytes.size() != to.bytes()) {
      throw Error(TENON_ERROR_INVALID_MODEL, "expected " + std::to_string(to.bytes()) +
                                                 " bytes, found " + std::to_string(bytes.size()));
    }
    if (to.dtype() == DType::kBool) {
      // Kernels rely on a bool being 0 or 1, and a file may hold anything.
      std::transform(bytes.begin(), bytes.end(), static_cast<bool*>(to.data()),
                     [](std::byte stored) { return stored != std::byte{0}; });
    } else {
      std::copy(bytes.begin(), bytes.end(), static_cast<std::byte*>(to.data()));
    }
  }

  static uint64_t encoded_size(TensorView from) { return from.bytes(); }

  static void encode(TensorView from, std::span<std::byte> bytes) {
    std::copy_n(static_cast<const std::byte*>(from.data()), bytes.size(), bytes.begin());
  }
};

}  // namespace
}  // namespace tenon

TENON_PLUGIN("1.0", tenon::RawDecoder)

// Where a kernel's sums go, and what happens to them on the way.
#pragma once

#include <cstdint>

#include "cpu/kernels/activation.hpp"

namespace tenon::cpu {

/// data = activation(sum * scale + bias + addend). A term that is null is left out.
struct Destination {
  float* data = nullptr;
  const float* scale = nullptr;   // one for each channel
  const float* bias = nullptr;    // one for each channel
  const float* addend = nullptr;  // laid out like `data`, and may be the same memory
  Activation activation;

  /// The part that starts `offset` elements and `channels` channels further on.
  Destination moved(int64_t offset, int64_t channels) const {
    const auto advance = [](const float* from, int64_t by) {
      return from != nullptr ? from + by : nullptr;
    };
    return {data + offset + channels, advance(scale, channels), advance(bias, channels),
            advance(addend, offset + channels), activation};
  }
};

}  // namespace tenon::cpu

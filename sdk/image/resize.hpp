#pragma once

#include "tenon/image.hpp"

namespace tenon::image {

struct Rectangle {
  int64_t left = 0;
  int64_t top = 0;
  Size size;
};

/// The part `window` of the picture resized to `size`. The filter is bilinear, widened when
/// shrinking so that every pixel counts, as in Pillow and torchvision.
Picture resize(const Picture& picture, Size size, const Rectangle& window);

}  // namespace tenon::image

#pragma once

#include "tenon/image.hpp"

namespace tenon::image {

/// Where one picture lies in a tensor. Steps and offsets count elements.
struct TensorPicture {
  Size size;
  int64_t channels = 0;
  int64_t first = 0;
  int64_t pixel_step = 0;
  int64_t channel_step = 0;
};

/// Refuses a tensor that does not hold such a picture in host memory.
TensorPicture picture_in(const TensorView& tensor, std::optional<Layout> layout, int64_t item);

}  // namespace tenon::image

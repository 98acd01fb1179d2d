#pragma once

#include "tenon/image.hpp"

namespace tenon::image {

/// The orientation in EXIF data, from 1 to 8. Data that is damaged or has none gives 1, upright.
int orientation_in(std::span<const uint8_t> exif);
Picture turned_upright(Picture picture, int orientation);

}  // namespace tenon::image

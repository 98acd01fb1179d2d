#pragma once

#include "tenon/image.hpp"

namespace tenon::image {

struct Rendering {
  Picture picture;   ///< RGBA.
  Rectangle placed;  ///< Where the whole source rectangle lies in it.
};

/// Where alpha is to be kept, colours are weighted by it, so that hidden ones do not bleed.
Rendering render(const Frame& frame, Size size, const Geometry& geometry, bool keep_alpha);

}  // namespace tenon::image

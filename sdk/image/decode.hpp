// What the decoders share. libpng and libjpeg report errors by longjmp, so each decoder keeps its
// state in an object, and no frame between setjmp and the jump has a destructor to run.
#pragma once

#include "tenon/image.hpp"

namespace tenon::image {

Picture decode_jpeg(std::span<const std::byte> bytes);
Picture decode_png(std::span<const std::byte> bytes);

/// Refuses a size that only a damaged or hostile header would state.
Picture blank_picture(Size size);

}  // namespace tenon::image

#include "sdk/image/resize.hpp"

#include <algorithm>
#include <cmath>

#include "sdk/image/decode.hpp"

namespace tenon::image {
namespace {

/// The run of source pixels that make one resized pixel. Its weights add up to 1.
struct Taps {
  int64_t first = 0;
  std::vector<float> weights;
};

Taps taps_at(int64_t position, int64_t source_length, int64_t resized_length) {
  const double step = static_cast<double>(source_length) / static_cast<double>(resized_length);
  const double radius = std::max(step, 1.0);
  const double centre = (static_cast<double>(position) + 0.5) * step;
  const int64_t end = std::min<int64_t>(std::llround(centre + radius), source_length);

  Taps taps{std::max<int64_t>(std::llround(centre - radius), 0), {}};
  double total = 0;
  for (int64_t source = taps.first; source < end; ++source) {
    const double distance = std::abs(static_cast<double>(source) + 0.5 - centre) / radius;
    taps.weights.push_back(static_cast<float>(std::max(1 - distance, 0.0)));
    total += taps.weights.back();
  }
  for (float& weight : taps.weights) {
    weight = static_cast<float>(weight / total);
  }
  return taps;
}

/// Resizes each row to `length`, keeps `count` pixels from `offset` on, and writes it as a column.
/// Doing that twice resizes both axes.
Picture resize_rows_to_columns(const Picture& source, int64_t length, int64_t offset,
                               int64_t count) {
  constexpr int64_t kChannels = Picture::kChannels;
  const auto [width, height] = source.size;
  Picture result = blank_picture({height, count});
  uint8_t* target = result.pixels.data();
  for (int64_t x = 0; x < count; ++x) {
    const Taps taps = taps_at(offset + x, width, length);
    for (int64_t y = 0; y < height; ++y) {
      const uint8_t* run = source.pixels.data() + (y * width + taps.first) * kChannels;
      for (int64_t channel = 0; channel < kChannels; ++channel) {
        float sum = 0;
        for (size_t tap = 0; tap < taps.weights.size(); ++tap) {
          sum += taps.weights[tap] * static_cast<float>(run[tap * kChannels + channel]);
        }
        *target++ = static_cast<uint8_t>(std::min(std::lround(sum), 255L));
      }
    }
  }
  return result;
}

}  // namespace

Picture resize(const Picture& picture, Size size, const Rectangle& window) {
  const Picture turned =
      resize_rows_to_columns(picture, size.width, window.left, window.size.width);
  return resize_rows_to_columns(turned, size.height, window.top, window.size.height);
}

}  // namespace tenon::image

#include "sdk/image/resize.hpp"

#include <cmath>
#include <cstring>

#include "sdk/image/pixels.hpp"
#include "sdk/image/resampler.hpp"

namespace tenon::image {
namespace {

Size size_of(const Rectangle& rectangle) {
  return {rectangle.width, rectangle.height};
}

Rectangle overlap(const Rectangle& a, const Rectangle& b) {
  const int64_t left = std::max(a.left, b.left);
  const int64_t top = std::max(a.top, b.top);
  return {left, top, std::min(a.left + a.width, b.left + b.width) - left,
          std::min(a.top + a.height, b.top + b.height) - top};
}

bool is_empty(const Rectangle& rectangle) {
  return rectangle.width <= 0 || rectangle.height <= 0;
}

/// The rectangle that was asked for, or else the whole.
Rectangle part_of(Size whole, const std::optional<Rectangle>& asked, const std::string& name) {
  const Rectangle all{0, 0, whole.width, whole.height};
  const Rectangle part = asked.value_or(all);
  check_size(size_of(part), name);
  if (std::max(part.left, part.top) > kMaxLength || is_empty(overlap(part, all))) {
    refuse(name + " at " + std::to_string(part.left) + ", " + std::to_string(part.top) +
           " lies wholly outside the " + size_text(whole) + " pixels");
  }
  return part;
}

/// Overhang costs as much as the picture's own pixels, and a detector's box may be of any size.
void check_overhang(const Rectangle& source, Size picture) {
  if (source.width * source.height > std::max(picture.width * picture.height, kDefaultPixelLimit)) {
    refuse("the source rectangle of " + size_text(size_of(source)) +
           " pixels is far larger than the picture's " + size_text(picture));
  }
}

/// Lengths round as they do in torchvision's Resize.
Size covering_size(Size source, Size room, double fraction) {
  if (!(fraction >= 0.01 && fraction <= 1)) {
    refuse("the crop fraction must be from 0.01 to 1");
  }
  const Size least{std::llround(static_cast<double>(room.width) / fraction),
                   std::llround(static_cast<double>(room.height) / fraction)};
  if (source.width * least.height >= source.height * least.width) {
    return {least.height * source.width / source.height, least.height};
  }
  return {least.width, least.width * source.height / source.width};
}

Size contained_size(Size source, Size room) {
  const auto scaled = [](int64_t length, int64_t times, int64_t over) {
    return std::max<int64_t>((2 * length * times + over) / (2 * over), 1);
  };
  if (source.width * room.height >= source.height * room.width) {
    return {room.width, scaled(source.height, room.width, source.width)};
  }
  return {scaled(source.width, room.height, source.height), room.height};
}

Rectangle placement(Size source, const Rectangle& room, const Geometry& geometry) {
  if (geometry.fit == Fit::kStretch) {
    return room;
  }
  const Size size = geometry.fit == Fit::kCrop
                        ? covering_size(source, size_of(room), geometry.crop_fraction)
                        : contained_size(source, size_of(room));
  // A margin's odd pixel goes after the picture. A crop's halves round to even, as in torchvision.
  const auto offset = [](int64_t spare) -> int64_t {
    return spare >= 0 ? spare / 2 : std::llrint(static_cast<double>(spare) / 2);
  };
  return {room.left + offset(room.width - size.width), room.top + offset(room.height - size.height),
          size.width, size.height};
}

void fill_pixels(uint8_t* rgba, int64_t count, std::array<uint8_t, 4> colour) {
  for (int64_t x = 0; x < count; ++x) {
    std::memcpy(rgba + x * kRgbaBytes, colour.data(), kRgbaBytes);
  }
}

void multiply_by_alpha(uint8_t* rgba, int64_t count) {
  for (uint8_t* pixel = rgba; pixel < rgba + count * kRgbaBytes; pixel += kRgbaBytes) {
    for (int64_t channel = 0; channel < kAlpha; ++channel) {
      pixel[channel] = times_fraction(pixel[channel], pixel[kAlpha]);
    }
  }
}

void divide_by_alpha(uint8_t* rgba, int64_t count) {
  for (uint8_t* pixel = rgba; pixel < rgba + count * kRgbaBytes; pixel += kRgbaBytes) {
    if (pixel[kAlpha] == 0 || pixel[kAlpha] == 255) {
      continue;
    }
    for (int64_t channel = 0; channel < kAlpha; ++channel) {
      pixel[channel] = clamp_to_byte(255 * pixel[channel] / pixel[kAlpha]);
    }
  }
}

/// The source rectangle's rows, each resized as it is first asked for. Only the latest are kept.
class ResizedRows {
 public:
  struct Source {
    RowReader reader;
    Size frame_size;
    Rectangle rectangle;
    std::array<uint8_t, 4> background;
    bool weigh_by_alpha;
  };

  ResizedRows(const Source& source, const Resampler& across, int64_t width, int64_t kept)
      : source_(source),
        across_(across),
        row_bytes_(width * kRgbaBytes),
        kept_(kept),
        line_((across.needed().count + Resampler::kOverread) * kRgbaBytes),
        ring_(kept * row_bytes_) {}

  const uint8_t* row(int64_t y) {
    uint8_t* slot = &ring_[y % kept_ * row_bytes_];
    if (y > latest_) {
      read_line(y);
      across_.resize_row(line_.data(), slot);
      latest_ = y;
    }
    return slot;
  }

 private:
  void read_line(int64_t y) {
    const auto [first, count] = across_.needed();
    const Rectangle line{source_.rectangle.left + first, source_.rectangle.top + y, count, 1};
    const Rectangle inside =
        overlap(line, {0, 0, source_.frame_size.width, source_.frame_size.height});
    if (inside != line) {
      fill_pixels(line_.data(), count, source_.background);
    }
    if (!is_empty(inside)) {
      source_.reader.read(inside.top, inside.left, inside.width,
                          &line_[(inside.left - line.left) * kRgbaBytes]);
    }
    if (source_.weigh_by_alpha) {
      multiply_by_alpha(line_.data(), count);
    }
  }

  const Source& source_;
  const Resampler& across_;
  int64_t row_bytes_;
  int64_t kept_;
  int64_t latest_ = -1;
  std::vector<uint8_t> line_;
  std::vector<uint8_t> ring_;
};

/// Draws the part `visible` of the source, as it is when resized to `placed`.
void draw_across_then_down(const ResizedRows::Source& source, Filter filter,
                           const Rectangle& placed, const Rectangle& visible, Picture& canvas) {
  const Resampler across(filter, source.rectangle.width, placed.width,
                         {visible.left - placed.left, visible.width});
  const Resampler down(filter, source.rectangle.height, placed.height,
                       {visible.top - placed.top, visible.height});
  ResizedRows resized(source, across, visible.width, down.longest_run());
  std::vector<const uint8_t*> rows;
  std::vector<int32_t> sums(visible.width * kRgbaBytes);
  for (int64_t y = 0; y < visible.height; ++y) {
    const auto [first, count] = down.run(y);
    rows.resize(count);
    for (int64_t tap = 0; tap < count; ++tap) {
      rows[tap] = resized.row(first + tap);
    }
    uint8_t* target =
        &canvas.pixels[((visible.top + y) * canvas.size.width + visible.left) * kRgbaBytes];
    down.blend_rows(y, rows, sums, target);
    if (source.weigh_by_alpha) {
      divide_by_alpha(target, visible.width);
    }
  }
}

/// In that order, which is Pillow's, a very tall and thin source has each of its rows widened only
/// for most of them to be blended away. So it loses its height first.
void draw(const ResizedRows::Source& source, Filter filter, const Rectangle& placed,
          const Rectangle& visible, Picture& canvas) {
  constexpr int64_t kMostWidenedPixels = int64_t{1} << 24;
  const auto [width, height] = size_of(source.rectangle);
  if (width >= visible.width || height <= placed.height ||
      height * visible.width <= kMostWidenedPixels) {
    draw_across_then_down(source, filter, placed, visible, canvas);
    return;
  }
  const Rectangle all{0, 0, width, visible.height};
  Picture column{Format::kRgba, size_of(all),
                 std::vector<uint8_t>(width * all.height * kRgbaBytes)};
  draw_across_then_down(source, filter, {0, placed.top - visible.top, width, placed.height}, all,
                        column);
  draw_across_then_down({RowReader(column), column.size, all, {}, source.weigh_by_alpha}, filter,
                        {placed.left, visible.top, placed.width, visible.height}, visible, canvas);
}

}  // namespace

Rendering render(const Frame& frame, Size size, const Geometry& geometry, bool keep_alpha) {
  const RowReader reader(frame);
  check_size(size, "the result");
  const Rectangle from = part_of(frame.size, geometry.source, "the source rectangle");
  check_overhang(from, frame.size);
  const Rectangle room = part_of(size, geometry.destination, "the destination rectangle");
  const Rectangle placed = placement(size_of(from), room, geometry);
  const Rectangle all{0, 0, size.width, size.height};
  const Rectangle visible = overlap(overlap(placed, room), all);

  const int64_t area = size.width * size.height;
  Picture canvas{Format::kRgba, size, std::vector<uint8_t>(area * kRgbaBytes)};
  if (visible != all) {
    fill_pixels(canvas.pixels.data(), area, geometry.background);
  }
  if (!is_empty(visible)) {
    const bool blends = geometry.filter != Filter::kNearest && size_of(from) != size_of(placed);
    draw({reader, frame.size, from, geometry.background, keep_alpha && blends}, geometry.filter,
         placed, visible, canvas);
  }
  return {std::move(canvas), placed};
}

Picture resize(const Frame& frame, Size size, const Geometry& geometry) {
  const Rendering rendering = render(frame, size, geometry, has_alpha(frame.format));
  return repack(rendering.picture, plain_format(frame.format));
}

}  // namespace tenon::image

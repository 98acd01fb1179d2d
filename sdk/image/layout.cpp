#include "sdk/image/layout.hpp"

#include "sdk/image/pixels.hpp"

namespace tenon::image {
namespace {

/// The likeliest first.
constexpr std::array<int64_t, 3> kChannelCounts{3, 1, 4};

/// Where a layout keeps each size, counted from the last axis, which is 1.
struct Axes {
  size_t count;
  size_t channel;  ///< 0 when there is none.
  size_t height;
  size_t width;
};

Axes axes_of(Layout layout) {
  if (layout == Layout::kHw) {
    return {.count = 2, .channel = 0, .height = 2, .width = 1};
  }
  if (layout == Layout::kHwc) {
    return {.count = 3, .channel = 1, .height = 3, .width = 2};
  }
  return {.count = 3, .channel = 3, .height = 2, .width = 1};
}

int64_t length_of(std::span<const int64_t> dims, size_t axis) {
  return axis == 0 ? 1 : dims[dims.size() - axis];
}

/// The axes of the stated layout, or else of the one that the shape suggests.
Axes checked_axes(std::span<const int64_t> dims, std::optional<Layout> layout) {
  const Axes axes = axes_of(layout ? *layout : layout_of(dims));
  if (dims.size() < axes.count) {
    refuse("a picture in this layout needs " + std::to_string(axes.count) + " axes, not " +
           std::to_string(dims.size()));
  }
  const int64_t channels = length_of(dims, axes.channel);
  if (channels != TENON_UNKNOWN &&
      std::count(kChannelCounts.begin(), kChannelCounts.end(), channels) == 0) {
    refuse("a picture has 1, 3 or 4 channels, but in this layout there are " +
           std::to_string(channels));
  }
  return axes;
}

}  // namespace

Layout layout_of(std::span<const int64_t> dims) {
  // A stated channel count is better evidence than an open size.
  for (const int64_t channels : kChannelCounts) {
    for (const Layout layout : {Layout::kChw, Layout::kHwc}) {
      if (dims.size() >= 3 && length_of(dims, axes_of(layout).channel) == channels) {
        return layout;
      }
    }
  }
  if (dims.size() == 3 && dims[0] == TENON_UNKNOWN && dims[1] > 0 && dims[2] > 0) {
    return Layout::kHw;
  }
  if (dims.size() >= 4 && length_of(dims, 3) == TENON_UNKNOWN) {
    return Layout::kChw;
  }
  refuse("a picture needs a shape such as [1,C,H,W] or [1,H,W,C], with 1, 3 or 4 channels");
}

std::vector<int64_t> dims_for(Size picture, std::span<const int64_t> declared,
                              const Conversion& conversion) {
  const Axes axes = checked_axes(declared, conversion.layout);
  Size size = picture;
  if (const auto& source = conversion.geometry.source) {
    size = {source->width, source->height};
  }
  if (const auto& room = conversion.geometry.destination) {
    check_size({room->width, room->height}, "the destination rectangle");
    size = {std::min(room->left, kMaxLength) + room->width,
            std::min(room->top, kMaxLength) + room->height};
  }
  size = conversion.preferred_size.value_or(size);

  std::vector<int64_t> dims(declared.begin(), declared.end());
  const auto settle = [&](size_t axis, int64_t length) {
    if (length_of(dims, axis) == TENON_UNKNOWN) {
      dims[dims.size() - axis] = length;
    }
  };
  settle(axes.channel, kChannelCounts.front());
  settle(axes.height, size.height);
  settle(axes.width, size.width);
  check_size({length_of(dims, axes.width), length_of(dims, axes.height)}, "the tensor");
  std::replace(dims.begin(), dims.end(), int64_t{TENON_UNKNOWN}, int64_t{1});
  return dims;
}

TensorPicture picture_in(const TensorView& tensor, std::optional<Layout> layout, int64_t item) {
  const std::span<const int64_t> dims = tensor.dims();
  const Axes axes = checked_axes(dims, layout);
  const Size size{length_of(dims, axes.width), length_of(dims, axes.height)};
  check_size(size, "the tensor");
  const int64_t items = element_count(dims.first(dims.size() - axes.count));
  if (item < 0 || item >= items) {
    refuse("there is no item " + std::to_string(item) + " in a batch of " + std::to_string(items));
  }
  const int64_t channels = length_of(dims, axes.channel);
  if (tensor.data() == nullptr || channels == TENON_UNKNOWN) {
    refuse("the tensor is not in host memory");
  }
  const int64_t area = size.width * size.height;
  const bool interleaved = axes.channel == 1;
  return {.size = size,
          .channels = channels,
          .first = item * area * channels,
          .pixel_step = interleaved ? channels : 1,
          .channel_step = interleaved ? 1 : area};
}

}  // namespace tenon::image

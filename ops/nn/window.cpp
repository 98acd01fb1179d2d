#include "ops/nn/window.hpp"

#include <algorithm>

#include "core/graph/interruption.hpp"
#include "ops/support/rules.hpp"

namespace tenon {
namespace {

/// A list attribute of `count` values from `least` on. An absent list is all `least`.
Ints window_list(const Attributes& attributes, std::string_view name, size_t count, int64_t least) {
  Ints values = attributes.integers(name);
  if (values.empty()) {
    values.assign(count, least);
  }
  require(values.size() == count, "attribute '{}' has {} values, but must have {}", name,
          values.size(), count);
  for (const int64_t value : values) {
    require(value >= least && value <= INT32_MAX,
            "attribute '{}' holds {}, but its values must be from {} to {}", name, value, least,
            INT32_MAX);
  }
  return values;
}

std::string_view padding_mode(const Attributes& attributes) {
  return attributes.has("auto_pad") ? std::string_view(attributes.text("auto_pad")) : "NOTSET";
}

/// All but the sizes of the input and the output.
Window window_from(size_t rank, std::span<const Dim> taps, const Attributes& attributes) {
  require(rank > 0, "the input has no spatial axis");
  require(taps.size() == rank, "the kernel has {} spatial axes, but the input has {}", taps.size(),
          rank);
  const Ints strides = window_list(attributes, "strides", rank, 1);
  const Ints dilations = window_list(attributes, "dilations", rank, 1);
  const Ints pads = window_list(attributes, "pads", 2 * rank, 0);
  const Ints declared = window_list(attributes, "kernel_shape", rank, 1);
  const bool has_declared = !attributes.integers("kernel_shape").empty();
  const bool has_pads = padding_mode(attributes) == "NOTSET";

  Window window;
  Dim all_taps = 1;
  for (size_t i = 0; i < rank; ++i) {
    require(taps[i].range().high > 0, "the kernel is empty along spatial axis {}", i);
    window.axes.push_back({
        .taps =
            has_declared ? unify(declared[i], taps[i], "kernel_shape and the weights") : taps[i],
        .stride = strides[i],
        .dilation = dilations[i],
        .pad_begin = has_pads ? pads[i] : 0,
        .pad_end = has_pads ? pads[rank + i] : 0,
    });
    all_taps = all_taps * window.axes.back().taps;
    require_at_most(all_taps, INT32_MAX, "the number of elements in the kernel");
  }
  return window;
}

Dim extent_of(const WindowAxis& axis) {
  return (axis.taps - 1) * axis.dilation + 1;
}

/// The pixels from the first tap at the first position to the last tap at the last.
Dim reach_of(const WindowAxis& axis) {
  return (axis.positions - 1) * axis.stride + extent_of(axis);
}

void share_padding(WindowAxis& axis, const Dim& wanted, std::string_view mode) {
  const Dim total = max(wanted, 0);
  axis.pad_begin = mode == "SAME_UPPER" ? floor_div(total, 2) : ceil_div(total, 2);
  axis.pad_end = total - axis.pad_begin;
}

Dim count_positions(const WindowAxis& axis, bool round_up) {
  const Dim padded = axis.pixels + axis.pad_begin + axis.pad_end;
  const Dim room = padded - extent_of(axis);
  Dim count = floor_div(room, axis.stride) + 1;
  if (round_up) {
    // A window may overhang the end, but not start in the padding there.
    count =
        min(ceil_div(room, axis.stride) + 1, ceil_div(axis.pixels + axis.pad_begin, axis.stride));
  }
  if (count.is_constant() && room.is_constant() && padded.is_constant()) {
    require(count.value() >= (axis.pixels == 0 ? 0 : 1),
            "the kernel spans {} elements, but the padded input has only {}",
            padded.value() - room.value(), padded.value());
  }
  return count;
}

/// The first run at or after a tap, for a window that has this axis alone. It leaps over the taps
/// that meet only padding, which may be nearly all of them.
std::optional<TapRun> next_run(const WindowAxis& axis, int64_t tap) {
  while (tap < axis.taps.value()) {
    const Dim shift = Dim(tap) * axis.dilation - axis.pad_begin;
    const int64_t first = max(ceil_div(-shift, axis.stride), 0).value();
    const int64_t end = min(ceil_div(axis.pixels - shift, axis.stride), axis.positions).value();
    if (first < end) {
      return TapRun{tap, first, first * axis.stride + shift.value(), end - first};
    }
    // The last position at which this tap has not reached the image is the next to reach it.
    const Dim approaching = min(first, axis.positions) - 1;
    if (approaching.value() < 0) {
      break;
    }
    tap = ceil_div(axis.pad_begin - approaching * axis.stride, axis.dilation).value();
  }
  return std::nullopt;
}

/// Each axis multiplies the runs of those before it; all but the last are taken pixel by pixel.
class RunWalk {
 public:
  RunWalk(const Window& window, const std::function<void(std::span<const TapRun>)>& visit)
      : window_(window), visit_(visit) {}

  void walk(std::span<const WindowAxis> axes, const TapRun& outer) {
    const WindowAxis& axis = axes.front();
    allow_interruption();
    for (auto own = next_run(axis, 0); own; own = next_run(axis, own->tap + 1)) {
      TapRun run{outer.tap * axis.taps.value() + own->tap,
                 outer.position * axis.positions.value() + own->position,
                 outer.pixel * axis.pixels.value() + own->pixel, own->count};
      if (axes.size() == 1) {
        add(run);
        continue;
      }
      for (int64_t i = 0; i < own->count; ++i, ++run.position, run.pixel += axis.stride) {
        walk(axes.subspan(1), run);
      }
    }
  }

  void flush() {
    visit_(batch_);
    batch_.clear();
  }

 private:
  void add(const TapRun& run) {
    constexpr size_t kBatchRuns = 4096;
    if (!batch_.empty()) {
      TapRun& last = batch_.back();
      if (last.tap == run.tap && last.position + last.count == run.position &&
          last.pixel + last.count * window_.step() == run.pixel) {
        last.count += run.count;
        return;
      }
    }
    if (batch_.size() == kBatchRuns) {
      flush();
    }
    batch_.push_back(run);
  }

  const Window& window_;
  const std::function<void(std::span<const TapRun>)>& visit_;
  std::vector<TapRun> batch_;
};

}  // namespace

Window Window::over(std::span<const Dim> pixels, std::span<const Dim> taps,
                    const Attributes& attributes) {
  Window window = window_from(pixels.size(), taps, attributes);
  const std::string_view mode = padding_mode(attributes);
  const bool round_up = attributes.has("ceil_mode") && attributes.flag("ceil_mode");
  for (size_t i = 0; i < pixels.size(); ++i) {
    WindowAxis& axis = window.axes[i];
    axis.pixels = pixels[i];
    if (mode.starts_with("SAME")) {
      axis.positions = ceil_div(axis.pixels, axis.stride);
      share_padding(axis, reach_of(axis) - axis.pixels, mode);
    } else {
      axis.positions = count_positions(axis, round_up);
    }
  }
  return window;
}

Window Window::transposed(std::span<const Dim> positions, std::span<const Dim> taps,
                          const Attributes& attributes) {
  const size_t rank = positions.size();
  Window window = window_from(rank, taps, attributes);
  const std::string_view mode = padding_mode(attributes);
  const Ints extra = window_list(attributes, "output_padding", rank, 0);
  // Some exporters put the batch and the channels in front.
  const Ints& wanted = attributes.integers("output_shape");
  require(wanted.empty() || wanted.size() == rank || wanted.size() == rank + 2,
          "attribute 'output_shape' has {} values, but must have {}", wanted.size(), rank);

  for (size_t i = 0; i < rank; ++i) {
    WindowAxis& axis = window.axes[i];
    axis.positions = positions[i];
    const Dim full = reach_of(axis) + extra[i];
    if (!wanted.empty() || mode.starts_with("SAME")) {
      axis.pixels =
          wanted.empty() ? axis.positions * axis.stride : wanted[wanted.size() - rank + i];
      share_padding(axis, full - axis.pixels, mode);
    } else {
      axis.pixels = full - axis.pad_begin - axis.pad_end;
    }
    require(axis.pixels.range().high >= 0, "the output would have size {} along spatial axis {}",
            axis.pixels.range().high, i);
  }
  return window;
}

Shape Window::pixels() const {
  Shape shape;
  for (const WindowAxis& axis : axes) {
    shape.push_back(axis.pixels);
  }
  return shape;
}

Shape Window::positions() const {
  Shape shape;
  for (const WindowAxis& axis : axes) {
    shape.push_back(axis.positions);
  }
  return shape;
}

void Window::visit_runs(const std::function<void(std::span<const TapRun>)>& visit) const {
  RunWalk runs(*this, visit);
  runs.walk(axes, {});
  runs.flush();
}

std::vector<AttributeSpec> window_attributes(std::vector<AttributeSpec> others) {
  for (const char* name : {"strides", "dilations", "pads"}) {
    others.push_back(optional_attribute<Ints>(name));
  }
  return others;
}

AttributeSpec auto_pad_attribute() {
  return {"auto_pad", "NOTSET", {"NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID"}};
}

}  // namespace tenon

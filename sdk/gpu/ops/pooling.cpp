// The sliding pools, in whichever layout their input has.
#include <string>

#include "gpu/binder.hpp"
#include "gpu/glsl.hpp"
#include "gpu/ops/window.hpp"
#include "gpu/values.hpp"

namespace tenon::gpu {
namespace {

constexpr int kPoolAxes = 3;
constexpr int64_t kMostPoolTaps = 8192;
constexpr int64_t kLargestPoolSpacing = 1 << 16;

Refusal claim_pool(Node node) {
  const std::span<const int64_t> taps = node.integers("kernel_shape");
  if (taps.size() > kPoolAxes || node.output(1)) {
    return "the kernel takes three spatial axes at most, and gives no indices";
  }
  for (const char* key : {"kernel_shape", "strides", "dilations", "pads"}) {
    for (const int64_t value : node.integers(key)) {
      if (value > kLargestPoolSpacing) {
        return "'" + std::string(key) + "' is too large";
      }
    }
  }
  return element_count(taps) > kMostPoolTaps ? "the window is too large" : claim_floats(node);
}

KernelSpec pool_kernel(const Compiler& compiler, Node node, int width) {
  const char* item = width == 4 ? "vec4" : "float";
  KernelSpec spec{.name = "pool",
                  .buffers = {compiler.writes("y", node.output(), item),
                              compiler.reads("x", node.input(0), item)},
                  .parameters = {{"uint", "count"},
                                 {"int", "channels"},
                                 {"uint", "channels_last"},
                                 {"int", "strides", 2 + kPoolAxes},
                                 {"int", "pixels", kPoolAxes},
                                 {"int", "positions", kPoolAxes},
                                 {"int", "pad_begin", kPoolAxes},
                                 {"int", "pad_end", kPoolAxes}},
                  .config = {{"WIDTH", width},
                             {"AXES", std::ssize(node.integers("kernel_shape"))},
                             {"MAXIMUM", node.is("MaxPool")},
                             {"NORM", node.is("LpPool") ? node.integer("p") : 0},
                             {"COUNTS_PADDING",
                              node.is("AveragePool") && node.integer("count_include_pad") != 0}},
                  .extensions = {"GL_EXT_control_flow_attributes"},
                  .body = glsl("pool")};
  const std::vector<WindowAxis> window = window_of(node, node.integers("kernel_shape"), kPoolAxes);
  for (int axis = 0; axis < kPoolAxes; ++axis) {
    const std::string suffix = "_" + std::to_string(axis);
    spec.config.emplace_back("TAPS" + suffix, window[axis].taps);
    spec.config.emplace_back("STRIDE" + suffix, window[axis].stride);
    spec.config.emplace_back("DILATION" + suffix, window[axis].dilation);
  }
  include_values(spec, DType::kFloat32);
  return spec;
}

Lowering compile_pool(Compiler& compiler, Node node) {
  const KernelId by_floats = compiler.kernel(pool_kernel(compiler, node, 1));
  std::optional<KernelId> by_quads;
  if (const Operand x = node.input(0); x.rank() > 1 && x.dim(1) > 0 && x.dim(1) % 4 == 0) {
    by_quads = compiler.kernel(pool_kernel(compiler, node, 4));
  }
  return [=](Binder& binder) {
    Tensor x = binder.input(node.input(0));
    const Tensor y = binder.output_like(node.output(), x);
    const std::vector<WindowAxis> window =
        window_of(node, node.integers("kernel_shape"), kPoolAxes, x.dims, y.dims);
    const Order order = channels_last_order(x.rank());
    const int width =
        by_quads && x.is_dense(order) && y.is_dense(order) && x.offset % 4 == 0 ? 4 : 1;
    while (x.rank() < 2 + kPoolAxes) {
      x = x.with_axis(2, 1);
    }
    std::vector<Word> parameters{y.size() / width, y.dims[1] / width,
                                 !y.is_dense(plain_order(y.rank()))};
    for (int axis = 0; axis < x.rank(); ++axis) {
      parameters.emplace_back(axis == 1 ? x.strides[axis] : x.strides[axis] / width);
    }
    for (const auto field :
         {&WindowAxis::input, &WindowAxis::output, &WindowAxis::pad_begin, &WindowAxis::pad_end}) {
      for (const WindowAxis& axis : window) {
        parameters.emplace_back(axis.*field);
      }
    }
    binder.dispatch(width == 4 ? *by_quads : by_floats, {y, x}, parameters,
                    {ceil_div(y.size() / width, 256), 1, 1},
                    y.size() * element_count(node.integers("kernel_shape")));
  };
}

const Family kPools{
    {"AveragePool", claim_pool, compile_pool, Halves::kHandles},
    {"LpPool", claim_pool, compile_pool, Halves::kHandles},
    {"MaxPool", claim_pool, compile_pool, Halves::kSelects},
};

}  // namespace
}  // namespace tenon::gpu

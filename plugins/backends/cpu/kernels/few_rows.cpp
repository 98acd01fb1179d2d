#include "cpu/kernels/few_rows.hpp"

#include <algorithm>
#include <functional>

#include "cpu/engine/tensor.hpp"
#include "cpu/kernels/gemm_block.hpp"
#include "cpu/kernels/streaming.hpp"

namespace tenon::cpu {

bool has_few_rows(const Machine& machine, const Product& product) {
  constexpr int64_t kLeastDepth = 128;
  const bool is_cached = product.depth * product.columns * kFloatBytes < machine.cache_bytes;
  return product.rows > 0 && product.rows <= kMaxStreamingRows && product.a_pieces.size() <= 1 &&
         product.depth >= kLeastDepth && !is_cached;
}

void multiply_few_rows(const Machine& machine, const Product& product) {
  const int64_t width = block_kernels(machine.isa).panel_columns;
  const int64_t panel_size = width * (product.depth + product.unused_depth);
  const StreamPanel stream = streaming_kernel(machine.isa, product.rows);
  const float* a[kMaxStreamingRows];
  int64_t c_offsets[kMaxStreamingRows];
  for (int64_t row = 0; row < product.rows; ++row) {
    a[row] = product.a + row_offset(product, product.a_rows, row) +
             (product.a_pieces.empty() ? 0 : product.a_pieces.front());
    c_offsets[row] = row_offset(product, product.c_rows, row);
  }

  const auto multiply_panel = [&](int64_t panel) {
    const int64_t first = panel * width;
    const float* b = product.b + panel * panel_size;
    if (first + width > product.columns) {
      Product narrow = product;
      narrow.columns -= first;
      narrow.b = b;
      narrow.output = product.output.moved(0, first);
      multiply_here(machine, narrow);
      return;
    }
    alignas(64) float sums[kMaxStreamingRows * kWidestPanel];
    stream(a, b, product.depth, sums);
    for (int64_t row = 0; row < product.rows; ++row) {
      finish_sums(machine.isa, sums + row * width, width,
                  product.output.moved(c_offsets[row], first));
    }
  };
  machine.pool.parallel(ceil_div(product.columns, width), panel_size,
                        [&](int64_t begin, int64_t end, int /*worker*/) {
                          for (int64_t panel = begin; panel < end; ++panel) {
                            multiply_panel(panel);
                          }
                        });
}

int64_t row_offset(const Product& product, const RowLayout& layout, int64_t row) {
  const auto [lines, pixels] = layout.inner_sizes;
  const int64_t line = (product.first_row + row) / pixels;
  const int64_t pixel = (product.first_row + row) % pixels;
  return line / lines * layout.strides[0] + line % lines * layout.strides[1] +
         pixel * layout.strides[2];
}

void finish_sums(Isa isa, float* sums, int64_t count, const Destination& to) {
  const auto combine = [=](const float* terms, auto operation) {
    if (terms != nullptr) {
      std::transform(sums, sums + count, terms, sums, operation);
    }
  };
  combine(to.scale, std::multiplies<>());
  combine(to.bias, std::plus<>());
  combine(to.addend, std::plus<>());
  if (to.activation.kind == Activation::Kind::kNone) {
    std::copy_n(sums, count, to.data);
  } else {
    activate_kernel(isa)(to.activation, sums, to.data, count);
  }
}

}  // namespace tenon::cpu

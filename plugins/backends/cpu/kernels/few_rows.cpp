#include "cpu/kernels/few_rows.hpp"

#include <algorithm>
#include <functional>

#include "cpu/engine/sizes.hpp"
#include "cpu/kernels/gemm_block.hpp"
#include "cpu/kernels/streaming.hpp"

namespace tenon::cpu {

bool has_few_rows(const Machine& machine, const Product& product) {
  constexpr int64_t kLeastDepth = 128;
  const bool is_cached = product.depth * product.columns * kFloatBytes < machine.cache_bytes;
  return product.rows > 0 && product.rows <= kMaxStreamingRows && product.a_pieces.size() == 1 &&
         product.depth >= kLeastDepth && !is_cached;
}

void multiply_few_rows(const Machine& machine, const Product& product) {
  const int64_t width = block_kernels(machine.isa).panel_columns;
  const int64_t panel_size = width * (product.depth + product.unused_depth);
  const StreamPanel stream = streaming_kernel(machine.isa, product.rows);
  const ActivateRows activate = activate_rows_kernel(machine.isa);
  int64_t a_offsets[kMaxStreamingRows];
  int64_t c_offsets[kMaxStreamingRows];
  product.a_rows.list_offsets(product.first_row, product.rows, a_offsets);
  product.c_rows.list_offsets(product.first_row, product.rows, c_offsets);
  const float* a[kMaxStreamingRows];
  for (int64_t row = 0; row < product.rows; ++row) {
    a[row] = product.a + a_offsets[row] + product.a_pieces.front();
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
      store_sums(sums + row * width, width, product.output.moved(c_offsets[row], first));
    }
    if (product.output.activation.kind != Activation::Kind::kNone) {
      activate(product.output.activation, product.output.data + first, c_offsets, product.rows,
               width);
    }
  };
  machine.pool.parallel(ceil_div(product.columns, width), panel_size,
                        [&](int64_t begin, int64_t end, int /*worker*/) {
                          for (int64_t panel = begin; panel < end; ++panel) {
                            multiply_panel(panel);
                          }
                        });
}

void store_sums(float* sums, int64_t count, const Destination& to) {
  const auto combine = [=](const float* terms, auto operation) {
    if (terms != nullptr) {
      std::transform(sums, sums + count, terms, sums, operation);
    }
  };
  combine(to.scale, std::multiplies<>());
  combine(to.bias, std::plus<>());
  combine(to.addend, std::plus<>());
  std::copy_n(sums, count, to.data);
}

}  // namespace tenon::cpu

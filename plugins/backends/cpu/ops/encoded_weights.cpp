// docs/packages.md describes the stored forms. Whatever is unusual or damaged in one is left to its
// decoder, which expands it or names the fault.
#include "cpu/ops/encoded_weights.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <string>

#include "cpu/kernels/encoded_gemm.hpp"
#include "cpu/kernels/gemm_block.hpp"
#include "tenon/plugin/stored.hpp"

namespace tenon::cpu {
namespace {

using StoredSpan = std::span<const std::byte>;

template <class T>
T read_unaligned(const std::byte* elements, int64_t index) {
  T value;
  std::memcpy(&value, elements + index * sizeof(T), sizeof(T));
  return value;
}

/// Without an early exit, so that it compiles to vector instructions.
template <class T, class Test>
bool all_elements(StoredSpan bytes, const Test& test) {
  int failed = 0;
  for (int64_t index = 0, count = bytes.size() / sizeof(T); index < count; ++index) {
    failed |= test(read_unaligned<T>(bytes.data(), index)) ? 0 : 1;
  }
  return failed == 0;
}

/// Copies `count` items of each of some columns, so that the i-th ones of all lie side by side.
template <class Item>
void interleave(const std::byte* from, int64_t column_bytes, int64_t item_stride, int64_t columns,
                int64_t count, int64_t lanes, std::byte* to, Item flipped_bits = 0) {
  for (int64_t index = 0; index < count; ++index) {
    for (int64_t lane = 0; lane < columns; ++lane) {
      const Item item =
          read_unaligned<Item>(from + lane * column_bytes, index * item_stride) ^ flipped_bits;
      std::memcpy(to + (index * lanes + lane) * sizeof(Item), &item, sizeof(Item));
    }
  }
}

/// A package's bytes, as a matrix of a given shape.
class StoredMatrix {
 public:
  StoredMatrix(const EncodedMatrix& shape, StoredSpan bytes, int column_axis)
      : shape_(shape), bytes_(bytes), column_axis_(column_axis) {}

  bool is_usable() const {
    if (shape_.encoding == Encoding::kFp16) {
      // The portable conversion is right for finite numbers only.
      constexpr uint16_t kExponent = 0x7c00;
      return std::ssize(bytes_) == 2 * shape_.depth * shape_.columns &&
             all_elements<uint16_t>(bytes_,
                                    [](uint16_t half) { return (half & kExponent) != kExponent; });
    }
    if (std::ssize(bytes_) != kAxisBytes + shape_.columns * (scale_bytes() + code_bytes()) ||
        read_unaligned<int32_t>(bytes_.data(), 0) != column_axis_) {
      return false;
    }
    if (shape_.encoding == Encoding::kQ4) {
      return all_elements<uint16_t>(scales(), [](uint16_t scale) {
        return std::isfinite(std::bit_cast<float>(uint32_t{scale} << 16) * 8);
      });
    }
    const auto is_scale = [](float scale) { return scale >= 0 && std::isfinite(scale * 127); };
    return all_elements<float>(scales(), is_scale) &&
           std::memchr(codes().data(), 0x80, codes().size()) == nullptr;
  }

  void pack_strip(int64_t strip, std::byte* to_codes, std::byte* to_scales) const {
    const int64_t lanes = shape_.lanes;
    const int64_t first = strip * lanes;
    const int64_t columns = std::min(lanes, shape_.columns - first);
    if (columns < lanes || shape_.depth < shape_.padded_depth()) {
      std::memset(to_codes, 0, shape_.strip_code_bytes());
      std::memset(to_scales, 0, shape_.strip_scale_bytes());
    }
    if (shape_.encoding == Encoding::kFp16) {
      const int64_t column_bytes = 2 * (column_axis_ == 0 ? shape_.depth : 1);
      interleave<uint16_t>(&bytes_[first * column_bytes], column_bytes,
                           column_axis_ == 0 ? 1 : shape_.columns, columns, shape_.depth, lanes,
                           to_codes);
      return;
    }
    const std::byte* own_codes = &codes()[first * code_bytes()];
    const std::byte* own_scales = &scales()[first * scale_bytes()];
    const int64_t words = code_bytes() / 4;
    if (shape_.encoding == Encoding::kQ4) {
      constexpr uint32_t kToSigned = 0x88888888;
      interleave<uint32_t>(own_codes, code_bytes(), 1, columns, words, lanes, to_codes, kToSigned);
      interleave<uint16_t>(own_scales, scale_bytes(), 1, columns, shape_.blocks(), lanes,
                           to_scales);
      return;
    }
    interleave<uint32_t>(own_codes, code_bytes(), 1, columns, words, lanes, to_codes);
    for (int64_t lane = 0; lane < columns && code_bytes() % 4 != 0; ++lane) {
      std::memcpy(to_codes + 4 * (words * lanes + lane),
                  own_codes + lane * code_bytes() + 4 * words, code_bytes() % 4);
    }
    std::memcpy(to_scales, own_scales, columns * scale_bytes());
  }

 private:
  static constexpr int64_t kAxisBytes = sizeof(int32_t);

  // Of one column, in q8 or q4.
  int64_t scale_bytes() const { return shape_.strip_scale_bytes() / shape_.lanes; }
  int64_t code_bytes() const {
    return shape_.encoding == Encoding::kQ8 ? shape_.depth : shape_.padded_depth() / 2;
  }

  StoredSpan scales() const { return bytes_.subspan(kAxisBytes, shape_.columns * scale_bytes()); }
  StoredSpan codes() const { return bytes_.subspan(kAxisBytes + scales().size()); }

  const EncodedMatrix& shape_;
  StoredSpan bytes_;
  int column_axis_;  // of the tensor as it was stored
};

std::optional<Encoding> encoding_named(std::string_view name) {
  if (name == "q8") {
    return Encoding::kQ8;
  }
  if (name == "q4") {
    return Encoding::kQ4;
  }
  return name == "fp16" ? std::optional(Encoding::kFp16) : std::nullopt;
}

}  // namespace

std::optional<EncodedMatrix> keep_encoded(Compiler& compiler, Operand constant, int column_axis) {
  if (!constant.is_constant() || constant.rank() != 2 || constant.dtype() != DType::kFloat32 ||
      element_count(constant.dims()) == 0) {
    return std::nullopt;
  }
  const plugin::StoredConstant stored(constant);
  const std::optional<Encoding> encoding = encoding_named(stored.encoding());
  if (!encoding) {
    return std::nullopt;
  }
  EncodedMatrix matrix{*encoding, constant.dim(1 - column_axis), constant.dim(column_axis),
                       block_kernels(compiler.isa()).lanes};
  const int stored_axis = stored.is_transposed() ? 1 - column_axis : column_axis;
  std::string form(stored.encoding());
  for (const int64_t number :
       {matrix.depth, matrix.columns, int64_t{stored_axis}, std::ssize(stored.bytes())}) {
    form.append(" ").append(std::to_string(number));
  }
  const int64_t code_bytes = matrix.strip_code_bytes();
  const int64_t scale_bytes = matrix.strip_scale_bytes();
  const int64_t scales_offset = matrix.strips() * code_bytes;
  void*& packed = compiler.shared_memory(stored.bytes().data(), form);
  if (packed == nullptr) {
    const StoredMatrix source(matrix, stored.bytes(), stored_axis);
    if (!source.is_usable()) {
      return std::nullopt;
    }
    std::byte* to = compiler.allocate<std::byte>(scales_offset + matrix.strips() * scale_bytes);
    compiler.machine().pool.parallel(
        matrix.strips(), code_bytes, [&](int64_t begin, int64_t end, int /*worker*/) {
          for (int64_t strip = begin; strip < end; ++strip) {
            source.pack_strip(strip, to + strip * code_bytes,
                              to + scales_offset + strip * scale_bytes);
          }
        });
    packed = to;
  }
  compiler.consume(constant);
  matrix.codes = static_cast<const std::byte*>(packed);
  matrix.scales = matrix.codes + scales_offset;
  return matrix;
}

void bind_encoded_product(Binder& binder, const Product& shape, Address a, const EncodedMatrix& b,
                          const Finish& finish) {
  static constexpr const char* kNames[] = {"gemm_q8", "gemm_q4", "gemm_fp16"};
  const Machine& machine = binder.machine();
  const Workspace workspace = binder.workspace(encoded_workspace_bytes(b, shape.rows));
  binder.step(kNames[static_cast<int>(b.encoding)], shape.flops(),
              [=, &machine](const Frame& frame) {
                Product product = shape;
                product.a = frame.data(a);
                product.output = finish.at(frame);
                multiply_encoded(machine, product, b, frame, workspace);
              });
}

void gather_encoded(Binder& binder, const EncodedMatrix& table, const Tensor& picks,
                    const Tensor& to) {
  binder.step("gather_encoded", 0,
              [table, isa = binder.isa(), count = picks.size(), columns = picks.address,
               rows = to.address](const Frame& frame) {
                frame.parallel(count, 4 * table.depth, [&](int64_t begin, int64_t end, int) {
                  for (int64_t row = begin; row < end; ++row) {
                    read_column(isa, table, frame.data<int64_t>(columns)[row],
                                frame.data(rows) + row * table.depth);
                  }
                });
              });
}

}  // namespace tenon::cpu

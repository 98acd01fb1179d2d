#include "cpu/kernels/integer_block.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/integer_block_simd.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/bytes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::cpu::HWY_NAMESPACE {
namespace {

constexpr int kStripRows = HWY_TARGET == HWY_AVX3 ? 6 : 4;
constexpr int kStripVectors = HWY_TARGET == HWY_AVX3 ? 4 : 2;
constexpr int64_t kStripColumns = kStripVectors * kLanes;

HWY_INLINE Int32s load_quads(const int8_t* from) {
  return hn::LoadU(kInt32s, reinterpret_cast<const int32_t*>(from));
}

HWY_INLINE Int32s repeat_quad(const uint8_t* from) {
  int32_t quad = 0;
  std::memcpy(&quad, from, sizeof(quad));
  return hn::Set(kInt32s, quad);
}

/// The signed byte at this place in each lane.
template <int kByte>
HWY_INLINE Int32s byte_of(Int32s quads) {
  return hn::ShiftRight<24>(hn::ShiftLeft<24 - 8 * kByte>(quads));
}

/// Left alone, GCC does all of a step's multiplications before any addition, and spills.
HWY_INLINE Int32s add_in_order(Int32s sums, Int32s terms) {
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
  asm("vpaddd %1, %0, %0" : "+v"(sums.raw) : "v"(terms.raw));
  return sums;
#else
  return sums + terms;
#endif
}

// ---- Ways to add four products to each lane. One takes kParts steps, each with 32 bits of `a`.

/// The even bytes as 16-bit numbers, and then the odd ones.
struct Words {
  static constexpr int kParts = 2;

#if HWY_TARGET == HWY_SCALAR
  HWY_INLINE static Int32s prepare(Int32s b, int part) { return Int32s(b.raw >> (8 * part)); }

  HWY_INLINE static Int32s add(Int32s sums, Int32s a, Int32s b) {
    return sums + Int32s((a.raw & UINT8_MAX) * static_cast<int8_t>(b.raw) +
                         (a.raw >> 16) * static_cast<int8_t>(b.raw >> 16));
  }
#else
  static constexpr hn::ScalableTag<int16_t> kWords{};

  HWY_INLINE static Int32s prepare(Int32s b, int part) {
    const auto words = hn::BitCast(kWords, b);
    return hn::BitCast(kInt32s, hn::ShiftRight<8>(part == 0 ? hn::ShiftLeft<8>(words) : words));
  }

  HWY_INLINE static Int32s add(Int32s sums, Int32s a, Int32s b) {
#if HWY_TARGET == HWY_NEON && HWY_ARCH_ARM_A64
    const int16x8_t left = hn::BitCast(kWords, a).raw;
    const int16x8_t right = hn::BitCast(kWords, b).raw;
    return Int32s(vpadalq_s16(sums.raw, vmulq_s16(left, right)));  // each product fits 16 bits
#else
    Int32s second = hn::Zero(kInt32s);
    const Int32s first = hn::ReorderWidenMulAccumulate(
        kInt32s, hn::BitCast(kWords, a), hn::BitCast(kWords, b), hn::Zero(kInt32s), second);
    return add_in_order(sums, hn::RearrangeToOddPlusEven(first, second));
#endif
  }
#endif
};

struct WholeQuads {
  [[maybe_unused]] static constexpr int kParts = 1;

  HWY_INLINE static Int32s prepare(Int32s b, int /*part*/) { return b; }
};

#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
struct Pairs : WholeQuads {
  HWY_INLINE static Int32s add(Int32s sums, Int32s a, Int32s b) {
#if HWY_TARGET == HWY_AVX3
    const Int32s quads{_mm512_madd_epi16(_mm512_maddubs_epi16(a.raw, b.raw), _mm512_set1_epi16(1))};
#else
    const Int32s quads{_mm256_madd_epi16(_mm256_maddubs_epi16(a.raw, b.raw), _mm256_set1_epi16(1))};
#endif
    return add_in_order(sums, quads);
  }
};

struct WordPairs : WholeQuads {
  HWY_INLINE static Int32s add(Int32s sums, Int32s a, Int32s b) { return Words::add(sums, a, b); }
};
#endif

#if HWY_TARGET == HWY_AVX3
struct Quads : WholeQuads {
  /// Assembly lets this be used in code that is compiled for plain AVX-512.
  HWY_INLINE static Int32s add(Int32s sums, Int32s a, Int32s b) {
    asm("vpdpbusd %2, %1, %0" : "+v"(sums.raw) : "v"(a.raw), "v"(b.raw));
    return sums;
  }
};

struct EmulatedQuads : WholeQuads {
  HWY_INLINE static Int32s add(Int32s sums, Int32s a, Int32s b) {
    const Int32s even = hn::Set(kInt32s, 0x00FF00FF);
    return Pairs::add(Pairs::add(sums, hn::And(even, a), b), hn::AndNot(even, a), b);
  }
};
#endif

// ---- Products ----

struct Lookahead {
  const int8_t* next;
  int64_t step;
};

/// Does all the whole tiles of kRows rows from `row` on, and returns the row after them.
template <class Method, int kRows, int kVectors>
HWY_NOINLINE int64_t multiply_tiles(const IntegerBlock& block, int64_t row, Lookahead& lookahead) {
  const int64_t stride = block.a_stride;
  const int64_t step = lookahead.step;
  const int8_t* upcoming = lookahead.next;
  const int8_t* const end = block.panel + block.depth * kVectors * kLanes;
  for (; row + kRows <= block.rows; row += kRows) {
    Int32s sums[kRows * kVectors];
#pragma GCC unroll 24
    for (int index = 0; index < kRows * kVectors; ++index) {
      sums[index] = hn::Zero(kInt32s);
    }
    const uint8_t* a = block.a + row * stride;
    for (const int8_t* b = block.panel; b != end; b += kQuad * kVectors * kLanes) {
#pragma GCC unroll 2
      for (int part = 0; part < Method::kParts; ++part, a += kQuad) {
        Int32s weights[kVectors];
#pragma GCC unroll 4
        for (int vector = 0; vector < kVectors; ++vector) {
          weights[vector] = Method::prepare(load_quads(b + vector * kQuad * kLanes), part);
        }
#pragma GCC unroll 24
        for (int index = 0; index < kRows * kVectors; ++index) {
          sums[index] = Method::add(sums[index], repeat_quad(a + index / kVectors * stride),
                                    weights[index % kVectors]);
        }
      }
      prefetch_to_level2(upcoming);
      upcoming += step;
    }
    int32_t* to = block.sums + row * kSumColumns;
#pragma GCC unroll 24
    for (int index = 0; index < kRows * kVectors; ++index) {
      hn::Store(sums[index], kInt32s,
                to + index / kVectors * kSumColumns + index % kVectors * kLanes);
    }
  }
  lookahead.next = upcoming;
  return row;
}

template <class Method, int kVectors = kStripVectors>
HWY_INLINE void multiply_strip(const IntegerBlock& strip, Lookahead& lookahead) {
  if constexpr (kVectors > 1) {
    if (strip.columns < kVectors * kLanes) {
      return multiply_strip<Method, kVectors - 1>(strip, lookahead);
    }
  }
  int64_t row = multiply_tiles<Method, kStripRows, kVectors>(strip, 0, lookahead);
  if (row < strip.rows) {
    row = multiply_tiles<Method, 2, kVectors>(strip, row, lookahead);
    multiply_tiles<Method, 1, kVectors>(strip, row, lookahead);
  }
}

template <class Method>
void multiply_panel(const IntegerBlock& block) {
  const uint32_t strips = (block.columns + kStripColumns - 1) / kStripColumns;
  const uint32_t tiles = (block.rows + kStripRows - 1) / kStripRows;
  const uint32_t steps = HWY_MAX(strips * tiles * (block.depth / kQuad), 1);
  Lookahead lookahead{block.upcoming,
                      HWY_MIN(static_cast<uint32_t>(block.upcoming_bytes + steps - 1) / steps, 64)};
  IntegerBlock strip = block;
  for (; strip.columns > 0; strip.columns -= kStripColumns) {
    multiply_strip<Method>(strip, lookahead);
    strip.panel += kStripColumns * block.depth;
    strip.sums += kStripColumns;
  }
}

// ---- Pairs of weights that are too large ----

/// 255 times 128 still fits a signed 16-bit number.
HWY_INLINE bool could_overflow(Int32s quads) {
  const Int32s first = hn::Abs(byte_of<0>(quads) + byte_of<1>(quads));
  const Int32s second = hn::Abs(byte_of<2>(quads) + byte_of<3>(quads));
  return !hn::AllFalse(kInt32s, hn::Gt(hn::Max(first, second), hn::Set(kInt32s, 128)));
}

int64_t survey(const Strip& strip, int32_t* sums) {
  int64_t count = 0;
  for (int64_t column = 0; column < strip.columns; column += kLanes) {
    Int32s total = hn::Zero(kInt32s);
    for (int64_t row = 0; row < strip.depth; row += kQuad) {
      const Int32s quads = load_quads(strip.weights + row * strip.columns + column * kQuad);
      total += (byte_of<0>(quads) + byte_of<1>(quads)) + (byte_of<2>(quads) + byte_of<3>(quads));
      count += could_overflow(quads) ? 1 : 0;
    }
    hn::StoreU(total, kInt32s, sums + column);
  }
  return count;
}

Remainder* take_remainders(const Strip& strip, Remainder* to) {
  const Int32s even = hn::Set(kInt32s, 0x00FF00FF);
  int8_t* weights = strip.weights;
  for (int64_t row = 0; row < strip.depth; row += kQuad) {
    for (int64_t column = 0; column < strip.columns; column += kLanes, weights += kQuad * kLanes) {
      if (const Int32s quads = load_quads(weights); could_overflow(quads)) {
        hn::StoreU(hn::And(even, quads), kInt32s, reinterpret_cast<int32_t*>(weights));
        hn::StoreU(hn::AndNot(even, quads), kInt32s, reinterpret_cast<int32_t*>(to->weights));
        to->row = static_cast<int32_t>(row);
        to->column = static_cast<int32_t>(strip.first_column + column);
        ++to;
      }
    }
  }
  return to;
}

#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
void add_remainders(const IntegerBlock& block, const Remainder* first, const Remainder* end) {
  const int64_t rows = block.rows;
  const int64_t stride = block.a_stride;
  for (; first != end; ++first) {
    const Int32s weights = load_quads(first->weights);
    const uint8_t* a = block.a + first->row;
    int32_t* sums = block.sums + first->column;
#pragma GCC unroll 4
    for (int64_t row = 0; row < rows; ++row, a += stride, sums += kSumColumns) {
      hn::Store(Pairs::add(hn::Load(kInt32s, sums), repeat_quad(a), weights), kInt32s, sums);
    }
  }
}
#endif

// ---- The rows of `a` ----

/// Writes a row from left to right, in whole vectors.
class RowWriter {
 public:
  HWY_INLINE explicit RowWriter(const Patches& patches)
      : end_(patches.end), flip_(patches.flip), padding_(patches.padding) {}

  HWY_INLINE void copy(const uint8_t* from, int64_t count, uint8_t* to) const {
    for (int64_t index = 0; index < count; index += kVectorBytes) {
      const Uint8s bytes = load_some(kUint8s, from + index, end_ - (from + index));
      hn::StoreU(hn::Xor(bytes, hn::Set(kUint8s, flip_)), kUint8s, to + index);
    }
  }

  HWY_INLINE void copy_runs(const uint8_t* from, int64_t stride, int64_t runs, int64_t count,
                            uint8_t* to) const {
    // The runs of a first layer are short, and a narrower vector crosses fewer cache lines.
    constexpr hn::CappedTag<uint8_t, 32> kShort;
    constexpr int64_t kShortBytes = hn::MaxLanes(kShort);
    if (count <= kShortBytes && end_ - from >= (runs - 1) * stride + kShortBytes) {
      for (int64_t run = 0; run < runs; ++run) {
        hn::StoreU(hn::Xor(hn::LoadU(kShort, from + run * stride), hn::Set(kShort, flip_)), kShort,
                   to + run * count);
      }
      return;
    }
    for (int64_t run = 0; run < runs; ++run) {
      copy(from + run * stride, count, to + run * count);
    }
  }

  HWY_INLINE void pad(int64_t count, uint8_t* to) const {
    for (int64_t index = 0; index < count; index += kVectorBytes) {
      hn::StoreU(hn::Set(kUint8s, padding_), kUint8s, to + index);
    }
  }

 private:
  const uint8_t* end_;
  uint8_t flip_;
  uint8_t padding_;
};

/// For a window that reaches into the padding, or whose taps lie apart.
HWY_INLINE void gather_taps(const Patches& patches, const RowWriter& writer, const uint8_t* image,
                            int64_t top, int64_t left, uint8_t* to) {
  const auto [y, x] = patches.window;
  const int64_t channels = patches.channels;
  const int64_t pixel = patches.pixel_stride;
  for (int64_t y_tap = 0, row = top; y_tap < y.taps; ++y_tap, row += y.dilation) {
    for (int64_t x_tap = 0, column = left; x_tap < x.taps; ++x_tap, column += x.dilation) {
      if (row >= 0 && row < y.input && column >= 0 && column < x.input) {
        writer.copy(image + (row * x.input + column) * pixel, channels, to);
      } else {
        writer.pad(channels, to);
      }
      to += channels;
    }
  }
}

void gather(const Patches& patches, int64_t first_row, int64_t rows, uint8_t* to, int64_t stride) {
  const RowWriter writer(patches);
  const auto [y, x] = patches.window;
  const int64_t channels = patches.channels;
  const int64_t pixel = patches.pixel_stride;
  const int64_t line = x.input * pixel;
  const bool taps_touch = x.taps == 1 || (x.dilation == 1 && channels == pixel);
  int64_t across = first_row % x.output;
  int64_t down = first_row / x.output % y.output;
  const uint8_t* image = patches.data + first_row / x.output / y.output * y.input * line;

  for (; rows > 0; --rows, to += stride) {
    const int64_t left = x.start(across);
    const bool is_one_run = taps_touch && left >= 0 && left + x.extent() <= x.input;
    const int64_t top = y.start(down);
    if (is_one_run && top >= 0 && top + y.extent() <= y.input) {
      writer.copy_runs(image + top * line + left * pixel, y.dilation * line, y.taps,
                       x.taps * channels, to);
    } else {
      gather_taps(patches, writer, image, top, left, to);
    }
    if (++across == x.output) {
      across = 0;
      if (++down == y.output) {
        down = 0;
        image += y.input * line;
      }
    }
  }
}

void to_words(const uint8_t* HWY_RESTRICT from, int64_t bytes, uint8_t* HWY_RESTRICT to) {
  const auto* quads = reinterpret_cast<const uint32_t*>(from);
  auto* pairs = reinterpret_cast<uint32_t*>(to);
  for (int64_t index = 0; index < bytes / kQuad; ++index) {
    pairs[2 * index] = quads[index] & 0x00FF00FF;
    pairs[2 * index + 1] = quads[index] >> 8 & 0x00FF00FF;
  }
}

uint32_t sum_bytes(const uint8_t* from, int64_t count) {
  uint32_t sum = 0;
  for (int64_t index = 0; index < count; ++index) {
    sum += from[index];
  }
  return sum;
}

constexpr IntegerKernels all_kernels() {
  IntegerKernels kernels{
      .lanes = kLanes,
      .strip_columns = kStripColumns,
      .tile_rows = kStripRows,
      .multiply_words = multiply_panel<Words>,
      .survey = survey,
      .take_remainders = take_remainders,
      .gather = gather,
      .to_words = to_words,
      .sum_bytes = sum_bytes,
  };
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
  kernels.multiply_pairs = multiply_panel<Pairs>;
  kernels.multiply_word_pairs = multiply_panel<WordPairs>;
  kernels.add_remainders = add_remainders;
#endif
#if HWY_TARGET == HWY_AVX3
  kernels.multiply_quads = multiply_panel<Quads>;
  kernels.multiply_emulated_quads = multiply_panel<EmulatedQuads>;
#endif
  return kernels;
}

constexpr IntegerKernels kIntegerKernels = all_kernels();

}  // namespace
}  // namespace tenon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::cpu {

const IntegerKernels& integer_kernels(Isa isa) {
  return *TENON_FOR_ISA(isa, kIntegerKernels);
}

}  // namespace tenon::cpu
#endif

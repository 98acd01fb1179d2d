#include "cpu/kernels/bf16_block.hpp"

#include "cpu/simd/tiles.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/bf16_block_simd.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/vector-inl.hpp"

#if HWY_TARGET == HWY_AVX3 && HWY_ARCH_X86_64
HWY_BEFORE_NAMESPACE();
namespace tenon::cpu::HWY_NAMESPACE {
namespace {

/// The two instructions of AVX-512 BF16. As assembly, they need no other compiler target.
struct HardwareBf16 {
  /// 32 elements, rounded to the nearest.
  static HWY_INLINE __m512i narrow(Vector first, Vector second) {
    __m512i result;
    asm("vcvtne2ps2bf16 %1, %2, %0" : "=v"(result) : "v"(first.raw), "v"(second.raw));
    return result;
  }
  static HWY_INLINE Vector add_pairs(Vector sum, __m512i left, __m512i right) {
    asm("vdpbf16ps %2, %1, %0" : "+v"(sum.raw) : "v"(left), "v"(right));
    return sum;
  }
};

struct ModelBf16 {
  static HWY_INLINE __m512i narrow(Vector first, Vector second) {
    const hn::Full512<uint16_t> halves;
    return hn::ConcatOdd(halves, hn::BitCast(halves, rounded(second)),
                         hn::BitCast(halves, rounded(first)))
        .raw;
  }
  static HWY_INLINE Vector add_pairs(Vector sum, __m512i left, __m512i right) {
    const Words lefts{left};
    const Words rights{right};
    const Words high = hn::Set(kWords, 0xFFFF0000);
    sum = hn::MulAdd(real(lefts & high), real(rights & high), sum);
    return hn::MulAdd(real(hn::ShiftLeft<16>(lefts)), real(hn::ShiftLeft<16>(rights)), sum);
  }

 private:
  static constexpr hn::Full512<uint32_t> kWords{};
  using Words = hn::Vec512<uint32_t>;

  static HWY_INLINE Vector real(Words bits) { return hn::BitCast(kFloats, bits); }
  static HWY_INLINE Words rounded(Vector value) {
    const Words bits = hn::BitCast(kWords, value);
    const Words odd = hn::ShiftRight<16>(bits) & hn::Set(kWords, 1);
    return hn::IfThenElse(hn::RebindMask(kWords, hn::IsNaN(value)), hn::Set(kWords, 0x7FC00000),
                          bits + odd + hn::Set(kWords, 0x7FFF));
  }
};

/// The first `count` of 32 lanes.
HWY_INLINE uint32_t first_lanes(int64_t count) {
  return _bzhi_u32(~0U, static_cast<uint32_t>(count));
}

struct VectorPair {
  Vector first;
  Vector second;
};

HWY_INLINE VectorPair load_pair(const float* from, uint32_t lanes) {
  return {{_mm512_maskz_loadu_ps(lanes, from)},
          {_mm512_maskz_loadu_ps(lanes >> 16, from + kLanes)}};
}

HWY_INLINE void store_pair(VectorPair pair, float* to, uint32_t lanes) {
  _mm512_mask_storeu_ps(to, lanes, pair.first.raw);
  _mm512_mask_storeu_ps(to + kLanes, lanes >> 16, pair.second.raw);
}

template <class Bf16>
void pack_strip(const StripSource& source, int64_t square_stride, Bfloat16* to) {
  const int64_t length = source.piece_length;
  const int64_t depth = length * std::ssize(source.pieces);
  if (depth % kSquareSide != 0) {
    std::memset(to + depth / kSquareSide * square_stride, 0,
                source.rows.size() * kSquareSide * sizeof(Bfloat16));
  }
  uint64_t place = 0;
  for (const int64_t piece : source.pieces) {
    for (int64_t done = 0; done < length;) {
      const int64_t count = HWY_MIN(length - done, kSquareSide - place % kSquareSide);
      const uint32_t lanes = first_lanes(count);
      const float* from = source.data + piece + done;
      Bfloat16* target = to + place / kSquareSide * square_stride + place % kSquareSide;
      for (const int64_t row : source.rows) {
        const auto [first, second] = load_pair(from + row, lanes);
        _mm512_mask_storeu_epi16(target, lanes, Bf16::narrow(first, second));
        target += kSquareSide;
      }
      done += count;
      place += count;
    }
  }
}

template <class Bf16>
void pack_square(const float* from, int64_t stride, int64_t rows, int64_t columns, Bfloat16* to) {
  alignas(64) static constexpr uint16_t kAlternating[kSquareSide] = {
      0, 16, 1, 17, 2,  18, 3,  19, 4,  20, 5,  21, 6,  22, 7,  23,
      8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31};
  const __m512i order = _mm512_load_si512(kAlternating);
  const uint32_t lanes = first_lanes(columns);
  const VectorPair zeros{splat(0), splat(0)};
  for (int64_t row = 0; row < kSquareSide; row += 2, to += 2 * kSquareSide) {
    const VectorPair even = row < rows ? load_pair(from + row * stride, lanes) : zeros;
    const VectorPair odd = row + 1 < rows ? load_pair(from + (row + 1) * stride, lanes) : zeros;
    _mm512_storeu_si512(to, _mm512_permutexvar_epi16(order, Bf16::narrow(even.first, odd.first)));
    _mm512_storeu_si512(to + kSquareSide,
                        _mm512_permutexvar_epi16(order, Bf16::narrow(even.second, odd.second)));
  }
}

/// The sums of one square of c, on their way to the output. They go a few rows at a time, so that
/// the vector units can do this while the matrix unit works on the next square.
class Outbox {
 public:
  Outbox() : activate_(activate_kernel(Isa::kAvx512)) {}

  float* sums() { return sums_; }

  /// The last square must have been sent whole.
  HWY_INLINE void address(const Destination& output, const int64_t* offsets, int64_t rows,
                          int64_t columns) {
    output_ = output;
    offsets_ = offsets;
    rows_ = rows;
    sent_ = 0;
    lanes_ = first_lanes(columns);
  }

  HWY_INLINE void send(int64_t most_rows = kSquareSide) {
    if (sent_ < rows_) {
      send_rows(sent_, HWY_MIN(sent_ + most_rows, rows_));
    }
  }

 private:
  HWY_NOINLINE void send_rows(int64_t first, int64_t end) {
    const Destination output = output_;
    const int64_t* const offsets = offsets_;
    const uint32_t lanes = lanes_;
    const Activation& activation = output.activation;
    const Vector low = splat(activation.low());
    const Vector high = splat(activation.high());
    const VectorPair scale =
        output.scale != nullptr ? load_pair(output.scale, lanes) : VectorPair{splat(1), splat(1)};
    const VectorPair bias =
        output.bias != nullptr ? load_pair(output.bias, lanes) : VectorPair{splat(0), splat(0)};
    const bool needs_a_pass = activation.needs_a_pass();
    for (int64_t row = first; row < end; ++row) {
      if (offsets[row] < 0) {
        continue;
      }
      float* sums = sums_ + row * kSquareSide;
      Vector left = hn::MulAdd(load(sums), scale.first, bias.first);
      Vector right = hn::MulAdd(load(sums + kLanes), scale.second, bias.second);
      if (output.addend != nullptr) {
        const VectorPair addend = load_pair(output.addend + offsets[row], lanes);
        left += addend.first;
        right += addend.second;
      }
      if (needs_a_pass) {
        store_pair({left, right}, sums, ~0U);
      } else {
        store_pair({clamp(left, low, high), clamp(right, low, high)}, output.data + offsets[row],
                   lanes);
      }
    }
    if (needs_a_pass) {
      float* sums = sums_ + first * kSquareSide;
      activate_(activation, sums, sums, (end - first) * kSquareSide);
      for (int64_t row = first; row < end; ++row, sums += kSquareSide) {
        if (offsets[row] >= 0) {
          store_pair(load_pair(sums, ~0U), output.data + offsets[row], lanes);
        }
      }
    }
    sent_ = end;
  }

  alignas(64) float sums_[kSquareSize];
  Activate activate_;
  Destination output_;
  const int64_t* offsets_ = nullptr;
  int64_t rows_ = 0;
  int64_t sent_ = 0;
  uint32_t lanes_ = 0;
};

/// One strip times one panel, and the memory to fetch meanwhile.
struct Square {
  const Bfloat16* a;
  const int64_t* a_offsets;
  const Bfloat16* b;
  int64_t steps;
  int64_t rows;
  bool reuses_b;  // or else a
  const float* c;
  const int64_t* c_offsets;
  int64_t rows_per_step;
  const char* upcoming;
  int64_t lines_per_step;

  HWY_INLINE const Bfloat16* a_at(int64_t step) const {
    return a + (a_offsets != nullptr ? a_offsets[step] : step * kSquareSize);
  }

  HWY_INLINE void fetch_during(int64_t step) const {
    for (int64_t line = step * lines_per_step; line < (step + 1) * lines_per_step; ++line) {
      prefetch_to_level2(upcoming + line * 64);
    }
    const int64_t end = HWY_MIN((step + 1) * rows_per_step, rows);
    for (int64_t row = step * rows_per_step; row < end; ++row) {
      prefetch(c + c_offsets[row]);
      prefetch(c + c_offsets[row] + kLanes);
    }
  }
};

template <class Tiles>
class MatrixUnit {
 public:
  HWY_INLINE void multiply(const Square& square, Outbox& outbox) {
    if (square.rows > kMatrixRows) {
      multiply<true>(square, outbox);
    } else {
      multiply<false>(square, outbox);
    }
  }

 private:
  enum Register { kTopLeft, kTopRight, kBottomLeft, kBottomRight, kTop, kBottom, kLeft, kRight };
  static constexpr int64_t kPairBytes = 2 * kMatrixRowBytes;
  /// So much of the operand that is used again fits the level-1 cache, if the rest streams past.
  static constexpr int64_t kCachedSteps = 14;

  template <int kTile>
  HWY_INLINE void fetch(const Bfloat16* from, int64_t stride, bool is_kept) {
    if (is_kept) {
      tiles_.template load<kTile>(from, stride);
    } else {
      tiles_.template stream<kTile>(from, stride);
    }
  }

  template <bool kIsTall>
  HWY_INLINE void multiply(const Square& square, Outbox& outbox) {
    tiles_.template zero<kTopLeft>();
    tiles_.template zero<kTopRight>();
    if constexpr (kIsTall) {
      tiles_.template zero<kBottomLeft>();
      tiles_.template zero<kBottomRight>();
    }
    for (int64_t step = 0; step < square.steps; ++step) {
      const Bfloat16* a = square.a_at(step);
      const Bfloat16* b = square.b + step * kSquareSize;
      // The squares of an image overlap.
      const bool keeps_a = square.a_offsets != nullptr || (step < kCachedSteps && !square.reuses_b);
      const bool keeps_b = step < kCachedSteps && square.reuses_b;
      fetch<kTop>(a, kMatrixRowBytes, keeps_a);
      fetch<kLeft>(b, kPairBytes, keeps_b);
      tiles_.template multiply_bf16<kTopLeft, kTop, kLeft>();
      fetch<kRight>(b + kSquareSide, kPairBytes, keeps_b);
      tiles_.template multiply_bf16<kTopRight, kTop, kRight>();
      if constexpr (kIsTall) {
        fetch<kBottom>(a + kSquareSize / 2, kMatrixRowBytes, keeps_a);
        tiles_.template multiply_bf16<kBottomLeft, kBottom, kLeft>();
        tiles_.template multiply_bf16<kBottomRight, kBottom, kRight>();
      }
      square.fetch_during(step);
      outbox.send(HWY_MAX(square.rows_per_step, 4));
    }
    outbox.send();
    float* sums = outbox.sums();
    tiles_.template store<kTopLeft>(sums, kPairBytes);
    tiles_.template store<kTopRight>(sums + kLanes, kPairBytes);
    if constexpr (kIsTall) {
      tiles_.template store<kBottomLeft>(sums + kSquareSize / 2, kPairBytes);
      tiles_.template store<kBottomRight>(sums + kSquareSize / 2 + kLanes, kPairBytes);
    }
  }

  Tiles tiles_;
};

template <class Bf16>
class VectorUnit {
 public:
  HWY_INLINE void multiply(const Square& square, Outbox& outbox) {
    outbox.send();
    for (int64_t first = 0; first < square.rows;) {
      const int64_t left = square.rows - first;
      first += left > 4   ? multiply<8>(square, first, outbox.sums())
               : left > 1 ? multiply<4>(square, first, outbox.sums())
                          : multiply<1>(square, first, outbox.sums());
    }
  }

 private:
  template <int kRows>
  static int multiply(const Square& square, int64_t first, float* to) {
    VectorPair sums[kRows];
    for (VectorPair& pair : sums) {
      pair = {splat(0), splat(0)};
    }
    const Bfloat16* b = square.b;
    for (int64_t step = 0; step < square.steps; ++step) {
      const Bfloat16* a = square.a_at(step) + first * kSquareSide;
      // The passes over a strip take turns at fetching.
      if (step % ((square.rows + 7) / 8) == first / 8) {
        square.fetch_during(step);
      }
#pragma GCC unroll 2
      for (int64_t index = 0; index < kSquareSide; index += 2, b += 2 * kSquareSide) {
        const __m512i left = _mm512_loadu_si512(b);
        const __m512i right = _mm512_loadu_si512(b + kSquareSide);
#pragma GCC unroll 8
        for (int row = 0; row < kRows; ++row) {
          int32_t pair;
          std::memcpy(&pair, a + row * kSquareSide + index, sizeof pair);
          sums[row].first = Bf16::add_pairs(sums[row].first, _mm512_set1_epi32(pair), left);
          sums[row].second = Bf16::add_pairs(sums[row].second, _mm512_set1_epi32(pair), right);
        }
      }
    }
#pragma GCC unroll 8
    for (int row = 0; row < kRows; ++row) {
      store_pair(sums[row], to + (first + row) * kSquareSide, ~0U);
    }
    return kRows;
  }
};

template <class Unit>
void multiply_block(const Bf16Block& block) {
  constexpr int64_t kLinesPerSquare = kSquareSize * sizeof(Bfloat16) / 64;
  const int64_t strips = (block.rows + kSquareSide - 1) / kSquareSide;
  const int64_t lines_per_step = (kLinesPerSquare + strips - 1) / strips;
  Unit unit;
  Outbox outbox;
  Square square{.a_offsets = block.square_offsets,
                .steps = block.squares,
                .reuses_b = strips > 1,
                .rows_per_step = (kSquareSide + block.squares - 1) / block.squares};
  for (int64_t panel = 0; panel * kSquareSide < block.columns; ++panel) {
    const Destination output = block.output.moved(0, panel * kSquareSide);
    square.b = block.b + panel * block.panel_size;
    square.c = output.addend != nullptr ? output.addend : output.data;
    square.upcoming = reinterpret_cast<const char*>(square.b + block.panel_size);
    square.lines_per_step = panel < block.panels_to_fetch ? lines_per_step : 0;
    for (int64_t first = 0; first < block.rows; first += kSquareSide) {
      square.a = block.a + first / kSquareSide * block.strip_stride;
      square.rows = HWY_MIN(block.rows - first, kSquareSide);
      square.c_offsets = block.c_offsets + first;
      unit.multiply(square, outbox);
      outbox.address(output, square.c_offsets, square.rows,
                     HWY_MIN(block.columns - panel * kSquareSide, kSquareSide));
      square.upcoming += square.steps * square.lines_per_step * 64;
    }
  }
  outbox.send();
}

template <class Bf16, class Unit>
constexpr Bf16Kernels kKernels{pack_strip<Bf16>, pack_square<Bf16>, multiply_block<Unit>};

const Bf16Kernels* choose_kernels(const Extensions& extensions) {
  if (extensions.amx) {
    return extensions.emulated ? &kKernels<ModelBf16, MatrixUnit<ModelTiles>>
                               : &kKernels<HardwareBf16, MatrixUnit<HardwareTiles>>;
  }
  return extensions.emulated ? &kKernels<ModelBf16, VectorUnit<ModelBf16>>
                             : &kKernels<HardwareBf16, VectorUnit<HardwareBf16>>;
}

}  // namespace
}  // namespace tenon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
#endif

#if HWY_ONCE
namespace tenon::cpu {

const Bf16Kernels* bf16_kernels([[maybe_unused]] const Extensions& extensions) {
#if HWY_TARGETS & HWY_AVX3 && HWY_ARCH_X86_64
  return extensions.bf16 ? N_AVX3::choose_kernels(extensions) : nullptr;
#else
  return nullptr;
#endif
}

}  // namespace tenon::cpu
#endif

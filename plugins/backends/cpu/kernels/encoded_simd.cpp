#include "cpu/kernels/encoded.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "cpu/kernels/encoded_simd.cpp"
#include <hwy/foreach_target.h>

#include "cpu/simd/vector-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace tenon::cpu::HWY_NAMESPACE {
namespace {

using Words = hn::RebindToSigned<Floats>;
using WordVector = hn::Vec<Words>;

constexpr int64_t kBytesAhead = 512;

HWY_INLINE WordVector load_words(const std::byte* from) {
  return hn::LoadU(Words(), reinterpret_cast<const int32_t*>(from));
}

/// The signed number in `bits` bits of each word, from bit `first` on.
HWY_INLINE Vector signed_field(WordVector words, int first, int bits) {
  const WordVector on_top = hn::ShiftLeftSame(words, 32 - first - bits);
  return hn::ConvertTo(kFloats, hn::ShiftRightSame(on_top, 32 - bits));
}

// A codec takes a strip in steps of kStepBytes. Step s of a block holds kCodes rows of the matrix,
// of which code c is row 4 * s + row_of(c).

struct Q8 {
  static constexpr int kCodes = 4;
  static constexpr int64_t kStepBytes = 4 * kLanes;
  static constexpr bool kScalesBlocks = false;

  static constexpr int row_of(int code) { return code; }
  static HWY_INLINE WordVector fetch(const std::byte* step) { return load_words(step); }
  static HWY_INLINE Vector decode(WordVector words, int code) {
    return signed_field(words, 8 * code, 8);
  }
  static HWY_INLINE Vector scale(const std::byte* scales, int64_t /*block*/) {
    return load(reinterpret_cast<const float*>(scales));
  }
};

/// Packing has turned each code into a signed number.
struct Q4 {
  static constexpr int kCodes = 8;
  static constexpr int64_t kStepBytes = 4 * kLanes;
  static constexpr bool kScalesBlocks = true;

  static constexpr int row_of(int code) { return code / 2 + code % 2 * 16; }
  static HWY_INLINE WordVector fetch(const std::byte* step) { return load_words(step); }
  static HWY_INLINE Vector decode(WordVector words, int code) {
#if HWY_TARGET == HWY_AVX3
    // One register holds all 16 values, and the lookup reads only the low four bits of an index.
    static constexpr float kValues[] = {0, 1, 2, 3, 4, 5, 6, 7, -8, -7, -6, -5, -4, -3, -2, -1};
    return Vector{
        _mm512_permutexvar_ps(hn::ShiftRightSame(words, 4 * code).raw, load(kValues).raw)};
#else
    return signed_field(words, 4 * code, 4);
#endif
  }
  static HWY_INLINE Vector scale(const std::byte* scales, int64_t block) {
    const auto* halves = reinterpret_cast<const uint16_t*>(scales) + block * kLanes;
    prefetch(halves + 4 * kLanes);
    const auto bits = hn::PromoteTo(Words(), hn::LoadU(hn::Rebind<uint16_t, Floats>(), halves));
    return hn::BitCast(kFloats, hn::ShiftLeft<16>(bits));
  }
};

struct Fp16 {
  static constexpr int kCodes = 4;
  static constexpr int64_t kStepBytes = 8 * kLanes;
  static constexpr bool kScalesBlocks = false;

  static constexpr int row_of(int code) { return code; }
  static HWY_INLINE const std::byte* fetch(const std::byte* step) { return step; }
  static HWY_INLINE Vector decode(const std::byte* step, int code) {
    const auto* halves = reinterpret_cast<const hwy::float16_t*>(step) + code * kLanes;
    return hn::PromoteTo(kFloats, hn::LoadU(hn::Rebind<hwy::float16_t, Floats>(), halves));
  }
  static HWY_INLINE Vector scale(const std::byte* /*scales*/, int64_t /*block*/) {
    return splat(1);
  }
};

template <class Codec>
HWY_INLINE auto fetch_step(const std::byte* step) {
  for (int64_t line = 0; line < Codec::kStepBytes; line += 64) {
    prefetch(step + kBytesAhead + line);
  }
  return Codec::fetch(step);
}

template <int kCount, class Visit>
HWY_INLINE void unrolled(const Visit& visit) {
#pragma GCC unroll 8
  for (int index = 0; index < kCount; ++index) {
    visit(index);
  }
}

/// Each strip is a stream of its own from memory, and a chain of its own for the multipliers.
template <class Codec, int kRows, int kStrips>
void multiply_strips(const StripProduct& product) {
  const EncodedMatrix& matrix = *product.matrix;
  const std::byte* codes[kStrips];
  const std::byte* scales[kStrips];
  for (int strip = 0; strip < kStrips; ++strip) {
    codes[strip] = matrix.codes + product.strips[strip] * matrix.strip_code_bytes();
    scales[strip] = matrix.scales + product.strips[strip] * matrix.strip_scale_bytes();
  }
  const auto for_each_sum = [](const auto& visit) TENON_INLINE_LAMBDA {
    unrolled<kRows>([&](int row) TENON_INLINE_LAMBDA {
      unrolled<kStrips>([&](int strip) TENON_INLINE_LAMBDA { visit(row, strip); });
    });
  };
  float* const totals = product.sums;
  std::fill_n(totals, kRows * kStrips * kLanes, 0.0F);

  // A run is the rows that share a scale.
  const int64_t runs = Codec::kScalesBlocks ? matrix.blocks() : 1;
  const int64_t steps = (Codec::kScalesBlocks ? kCodeBlock : matrix.padded_depth()) / Codec::kCodes;
  int64_t offset = 0;
  for (int64_t run = 0; run < runs; ++run) {
    Vector sums[kRows][kStrips];
    for_each_sum([&](int row, int strip) TENON_INLINE_LAMBDA { sums[row][strip] = splat(0); });
#pragma GCC unroll 1
    for (int64_t step = 0; step < steps; ++step, offset += Codec::kStepBytes) {
      decltype(Codec::fetch(nullptr)) fetched[kStrips];
      unrolled<kStrips>([&](int strip) TENON_INLINE_LAMBDA {
        fetched[strip] = fetch_step<Codec>(codes[strip] + offset);
      });
      unrolled<Codec::kCodes>([&](int code) TENON_INLINE_LAMBDA {
        const int64_t index = run * kCodeBlock + 4 * step + Codec::row_of(code);
        unrolled<kStrips>([&](int strip) TENON_INLINE_LAMBDA {
          const Vector weights = Codec::decode(fetched[strip], code);
          unrolled<kRows>([&](int row) TENON_INLINE_LAMBDA {
            sums[row][strip] = hn::MulAdd(splat(product.a[row][index]), weights, sums[row][strip]);
          });
        });
      });
    }
    for_each_sum([&](int row, int strip) TENON_INLINE_LAMBDA {
      float* total = totals + (row * kStrips + strip) * kLanes;
      store(hn::MulAdd(sums[row][strip], Codec::scale(scales[strip], run), load(total)), total);
    });
  }
}

template <class Codec>
void expand_strips(const EncodedMatrix& matrix, int64_t first_strip, int64_t strips,
                   int64_t first_block, int64_t blocks, float* to) {
  constexpr int64_t kSteps = kCodeBlock / Codec::kCodes;
  const int64_t code_bytes = matrix.strip_code_bytes();
  const int64_t scale_bytes = matrix.strip_scale_bytes();
  const std::byte* all_codes = matrix.codes + first_strip * code_bytes;
  const std::byte* all_scales = matrix.scales + first_strip * scale_bytes;
  const int64_t width = strips * kLanes;
  for (int64_t block = first_block; block < first_block + blocks; ++block) {
    for (int64_t strip = 0; strip < strips; ++strip) {
      const std::byte* codes = all_codes + strip * code_bytes + block * kSteps * Codec::kStepBytes;
      const Vector scale = Codec::scale(all_scales + strip * scale_bytes, block);
      for (int64_t step = 0; step < kSteps; ++step) {
        const auto fetched = fetch_step<Codec>(codes + step * Codec::kStepBytes);
        unrolled<Codec::kCodes>([&](int code) TENON_INLINE_LAMBDA {
          const int64_t row = 4 * step + Codec::row_of(code);
          store(Codec::decode(fetched, code) * scale, to + row * width + strip * kLanes);
        });
      }
    }
    to += kCodeBlock * width;
  }
}

template <class Codec, int kRows>
constexpr StripKernel strip_kernel() {
  constexpr int kStrips = kRegisters / (kRows <= 2 ? 4 : 8);
  static_assert(kStrips <= kMaxStrips && kRows <= kMaxDecodingRows);
  return {kRows, kStrips, multiply_strips<Codec, kRows, kStrips>};
}

template <class Codec>
constexpr EncodedKernels kernels_of() {
  return {{strip_kernel<Codec, 1>(), strip_kernel<Codec, 2>(), strip_kernel<Codec, 4>()},
          expand_strips<Codec>};
}

constexpr EncodedKernels kEncodedKernels[] = {kernels_of<Q8>(), kernels_of<Q4>(),
                                              kernels_of<Fp16>()};

}  // namespace
}  // namespace tenon::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tenon::cpu {

const EncodedKernels& encoded_kernels(Isa isa, Encoding encoding) {
  return (*TENON_FOR_ISA(isa, kEncodedKernels))[static_cast<int>(encoding)];
}

}  // namespace tenon::cpu
#endif

#include "sdk/image/resampler.hpp"

#include <cmath>
#include <cstring>

#include "sdk/image/pixels.hpp"

#if defined(__SSE2__) || defined(_M_X64)
#define TENON_IMAGE_SSE2
#include <emmintrin.h>
#endif

namespace tenon::image {
namespace {

constexpr int kWeightBits = 22;
constexpr int32_t kUnitWeight = 1 << kWeightBits;

double filter_at(Filter filter, double offset) {
  const double x = std::abs(offset);
  if (filter != Filter::kBicubic) {
    return std::max(1 - x, 0.0);
  }
  if (x < 1) {  // Catmull-Rom
    return (1.5 * x - 2.5) * x * x + 1;
  }
  return x < 2 ? (((x - 5) * x + 8) * x - 4) * -0.5 : 0;
}

#ifdef TENON_IMAGE_SSE2

/// Four taps at a time. SSE2 multiplies only 16-bit lanes well, so each weight is split in two.
void blend_pixels(const uint8_t* pixels, const int32_t* weights, int64_t count, uint8_t* target) {
  constexpr int kLowBits = 11;
  const __m128i zero = _mm_setzero_si128();
  const __m128i low_mask = _mm_set1_epi32((1 << kLowBits) - 1);
  __m128i high = zero;
  __m128i low = _mm_set1_epi32(kUnitWeight / 2);
  for (int64_t tap = 0; tap < count; tap += 4) {
    const __m128i whole = _mm_loadu_si128(reinterpret_cast<const __m128i*>(weights + tap));
    const __m128i halves =  // high 0 and 1, high 2 and 3, low 0 and 1, low 2 and 3
        _mm_packs_epi32(_mm_srai_epi32(whole, kLowBits), _mm_and_si128(whole, low_mask));

    __m128i four = _mm_loadu_si128(reinterpret_cast<const __m128i*>(pixels + tap * kRgbaBytes));
    four = _mm_shuffle_epi32(four, _MM_SHUFFLE(3, 1, 2, 0));
    four = _mm_unpacklo_epi8(four, _mm_srli_si128(four, 8));
    const __m128i first = _mm_unpacklo_epi8(four, zero);   // R0 R1 G0 G1 B0 B1 A0 A1
    const __m128i second = _mm_unpackhi_epi8(four, zero);  // R2 R3 G2 G3 B2 B3 A2 A3

    high = _mm_add_epi32(high, _mm_madd_epi16(first, _mm_shuffle_epi32(halves, 0x00)));
    high = _mm_add_epi32(high, _mm_madd_epi16(second, _mm_shuffle_epi32(halves, 0x55)));
    low = _mm_add_epi32(low, _mm_madd_epi16(first, _mm_shuffle_epi32(halves, 0xaa)));
    low = _mm_add_epi32(low, _mm_madd_epi16(second, _mm_shuffle_epi32(halves, 0xff)));
  }
  const __m128i sums = _mm_add_epi32(_mm_slli_epi32(high, kLowBits), low);
  const __m128i levels = _mm_packs_epi32(_mm_srai_epi32(sums, kWeightBits), zero);
  const int32_t pixel = _mm_cvtsi128_si32(_mm_packus_epi16(levels, zero));
  std::memcpy(target, &pixel, sizeof pixel);
}

#else

void blend_pixels(const uint8_t* pixels, const int32_t* weights, int64_t count, uint8_t* target) {
  std::array<int32_t, kRgbaBytes> sums{};
  for (int64_t tap = 0; tap < count; ++tap) {
    for (int64_t channel = 0; channel < kRgbaBytes; ++channel) {
      sums[channel] += pixels[tap * kRgbaBytes + channel] * weights[tap];
    }
  }
  for (int64_t channel = 0; channel < kRgbaBytes; ++channel) {
    target[channel] = clamp_to_byte((sums[channel] + kUnitWeight / 2) >> kWeightBits);
  }
}

#endif

}  // namespace

Resampler::Resampler(Filter filter, int64_t source_length, int64_t resized_length, Run wanted)
    : unchanged_(source_length == resized_length), runs_(wanted.count) {
  const bool picks_one = unchanged_ || filter == Filter::kNearest;
  const double step = static_cast<double>(source_length) / static_cast<double>(resized_length);
  const double widening = std::max(step, 1.0);
  const double radius = widening * (filter == Filter::kBicubic ? 2 : 1);
  const auto centre_of = [&](int64_t index) {
    return (static_cast<double>(wanted.first + index) + 0.5) * step;
  };

  for (int64_t index = 0; index < wanted.count; ++index) {
    const double centre = centre_of(index);
    const int64_t first = std::max<int64_t>(std::llround(centre - radius), 0);
    const int64_t end = std::min<int64_t>(std::llround(centre + radius), source_length);
    runs_[index] = picks_one ? Run{static_cast<int64_t>(centre), 1} : Run{first, end - first};
    longest_run_ = std::max(longest_run_, runs_[index].count);
  }

  weight_stride_ = (longest_run_ + 3) / 4 * 4;
  weights_.resize(wanted.count * weight_stride_);
  std::vector<double> exact(longest_run_);
  for (int64_t index = 0; index < wanted.count; ++index) {
    const auto [first, count] = runs_[index];
    double total = 0;
    for (int64_t tap = 0; tap < count; ++tap) {
      const double offset = static_cast<double>(first + tap) - centre_of(index) + 0.5;
      exact[tap] = filter_at(filter, offset * (1 / widening));
      total += exact[tap];
    }
    for (int64_t tap = 0; tap < count; ++tap) {
      weights_[index * weight_stride_ + tap] = std::lround(exact[tap] / total * kUnitWeight);
    }
  }
}

Resampler::Run Resampler::needed() const {
  return {runs_.front().first, runs_.back().first + runs_.back().count - runs_.front().first};
}

void Resampler::resize_row(const uint8_t* source, uint8_t* target) const {
  if (unchanged_) {
    std::copy_n(source, runs_.size() * kRgbaBytes, target);
    return;
  }
  const int64_t origin = runs_.front().first;
  const int64_t stride = weight_stride_;
  const int32_t* weights = weights_.data();
  for (const Run& run : runs_) {
    blend_pixels(source + (run.first - origin) * kRgbaBytes, weights, run.count, target);
    weights += stride;
    target += kRgbaBytes;
  }
}

void Resampler::blend_rows(int64_t index, std::span<const uint8_t* const> rows,
                           std::span<int32_t> sums, uint8_t* target) const {
  if (rows.size() == 1) {
    std::copy_n(rows.front(), sums.size(), target);
    return;
  }
  std::fill(sums.begin(), sums.end(), kUnitWeight / 2);
  for (size_t tap = 0; tap < rows.size(); ++tap) {
    const int32_t weight = weights_[index * weight_stride_ + tap];
    const uint8_t* row = rows[tap];
    for (size_t at = 0; at < sums.size(); ++at) {
      sums[at] += row[at] * weight;
    }
  }
  for (size_t at = 0; at < sums.size(); ++at) {
    target[at] = clamp_to_byte(sums[at] >> kWeightBits);
  }
}

}  // namespace tenon::image

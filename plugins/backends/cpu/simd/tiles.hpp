// Intel's matrix registers (AMX), and a model of them with the same interface. A kernel is a
// template over the two, so it can be tested on a processor that has none.
//
// There are eight tiles, each of 16 rows of 64 bytes. A product adds to 16 x 16 sums of 32 bits.
// Row m of its left tile holds consecutive elements of row m of a. Row k of its right tile holds,
// for each of 16 columns of b, the k-th group of elements that fills 32 bits.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

namespace tenon::cpu {

inline constexpr int kMatrixRows = 16;
inline constexpr int kMatrixRowBytes = 64;

#ifdef __x86_64__
/// Sets up this thread's tiles, which takes about a hundred cycles. Make only one at a time.
/// Assembly lets these be used in code that is compiled for plain AVX-512.
class HardwareTiles {
 public:
  HardwareTiles() {
    struct Configuration {
      uint8_t palette = 1;
      uint8_t reserved[15] = {};
      uint16_t row_bytes[16] = {64, 64, 64, 64, 64, 64, 64, 64};
      uint8_t rows[16] = {16, 16, 16, 16, 16, 16, 16, 16};
    };
    alignas(64) static constexpr Configuration kWholeTiles;
    asm volatile("ldtilecfg %0" ::"m"(kWholeTiles));
  }
  ~HardwareTiles() { asm volatile("tilerelease"); }
  HardwareTiles(const HardwareTiles&) = delete;
  HardwareTiles& operator=(const HardwareTiles&) = delete;

  template <int kTile>
  void zero() {
    asm volatile("tilezero %%tmm%c0" ::"i"(kTile));
  }
  /// Strides count bytes.
  template <int kTile>
  void load(const void* from, int64_t stride) {
    asm volatile("tileloadd (%0,%1,1), %%tmm%c2" ::"r"(from), "r"(stride), "i"(kTile) : "memory");
  }
  /// For data that should not displace the rest of the level-1 cache.
  template <int kTile>
  void stream(const void* from, int64_t stride) {
    asm volatile("tileloaddt1 (%0,%1,1), %%tmm%c2" ::"r"(from), "r"(stride), "i"(kTile) : "memory");
  }
  template <int kTile>
  void store(void* to, int64_t stride) {
    asm volatile("tilestored %%tmm%c2, (%0,%1,1)" ::"r"(to), "r"(stride), "i"(kTile) : "memory");
  }
  template <int kSums, int kLeft, int kRight>
  void multiply_bf16() {
    asm volatile("tdpbf16ps %%tmm%c2, %%tmm%c1, %%tmm%c0" ::"i"(kSums), "i"(kLeft), "i"(kRight));
  }
  /// Unsigned bytes on the left, signed ones on the right.
  template <int kSums, int kLeft, int kRight>
  void multiply_bytes() {
    asm volatile("tdpbusd %%tmm%c2, %%tmm%c1, %%tmm%c0" ::"i"(kSums), "i"(kLeft), "i"(kRight));
  }
};
#endif

class ModelTiles {
 public:
  template <int kTile>
  void zero() {
    tiles_[kTile] = {};
  }
  template <int kTile>
  void load(const void* from, int64_t stride) {
    for (int row = 0; row < kMatrixRows; ++row) {
      std::memcpy(&tiles_[kTile][row], static_cast<const char*>(from) + row * stride, sizeof(Row));
    }
  }
  template <int kTile>
  void stream(const void* from, int64_t stride) {
    load<kTile>(from, stride);
  }
  template <int kTile>
  void store(void* to, int64_t stride) {
    for (int row = 0; row < kMatrixRows; ++row) {
      std::memcpy(static_cast<char*>(to) + row * stride, &tiles_[kTile][row], sizeof(Row));
    }
  }
  template <int kSums, int kLeft, int kRight>
  void multiply_bf16() {
    multiply<add_bf16_pair>(tiles_[kSums], tiles_[kLeft], tiles_[kRight]);
  }
  template <int kSums, int kLeft, int kRight>
  void multiply_bytes() {
    multiply<add_four_bytes>(tiles_[kSums], tiles_[kLeft], tiles_[kRight]);
  }

 private:
  using Row = std::array<uint32_t, kMatrixRowBytes / 4>;
  using Tile = std::array<Row, kMatrixRows>;

  static uint32_t add_bf16_pair(uint32_t sum, uint32_t left, uint32_t right) {
    const auto real = [](uint32_t bits) { return std::bit_cast<float>(bits); };
    const float even = real(left << 16) * real(right << 16);
    const float odd = real(left & 0xFFFF0000) * real(right & 0xFFFF0000);
    return std::bit_cast<uint32_t>(real(sum) + even + odd);
  }

  static uint32_t add_four_bytes(uint32_t sum, uint32_t left, uint32_t right) {
    for (int shift = 0; shift < 32; shift += 8) {
      sum += static_cast<uint8_t>(left >> shift) * static_cast<int8_t>(right >> shift);
    }
    return sum;
  }

  template <uint32_t (*kAdd)(uint32_t, uint32_t, uint32_t)>
  [[gnu::noinline]] static void multiply(Tile& sums, const Tile& left, const Tile& right) {
    for (int row = 0; row < kMatrixRows; ++row) {
      Row line = sums[row];
      for (int group = 0; group < kMatrixRows; ++group) {
        for (size_t column = 0; column < line.size(); ++column) {
          line[column] = kAdd(line[column], left[row][group], right[group][column]);
        }
      }
      sums[row] = line;
    }
  }

  std::array<Tile, 8> tiles_;
};

}  // namespace tenon::cpu

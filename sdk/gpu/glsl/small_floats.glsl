// Decoding and encoding floats of 16 bits or fewer.

// Each pair holds the code for a positive and for a negative number.
struct SmallFloat {
  int mantissa_bits;
  int bias;
  uint sign_bit;
  uint largest;
  bool has_infinity;
  uvec2 zero;
  uvec2 overflow;
  uvec2 nan;
};

float decode(SmallFloat format, uint code) {
  uint magnitude = code & (format.sign_bit - 1u);
  int exponent = max(int(magnitude >> format.mantissa_bits), 1);
  uint significand = magnitude - (uint(exponent - 1) << format.mantissa_bits);
  float size = float(significand) *
               intBitsToFloat((exponent - format.bias - format.mantissa_bits + 127) << 23);
  if (magnitude > format.largest) {
    size = format.has_infinity && magnitude == format.largest + 1u ? INFINITY : NAN;
  }
  if (code == format.sign_bit && format.zero.y == 0u) size = NAN;
  return uintBitsToFloat(floatBitsToUint(size) | (code >= format.sign_bit ? 0x80000000u : 0u));
}

// Rounds to nearest, ties to even.
uint encode(SmallFloat format, float value) {
  bool negative = floatBitsToInt(value) < 0;
  uint magnitude = floatBitsToUint(value) & 0x7fffffffu;
  int stored = max(int(magnitude >> 23), 1);
  uint significand = magnitude - (uint(stored - 1) << 23);
  int exponent = stored - 127 + format.bias;
  int dropped = min(23 - format.mantissa_bits + max(1 - exponent, 0), 26);
  uint rounding = (1u << (dropped - 1)) - 1u + (significand >> dropped & 1u);
  uint code = (uint(max(exponent - 1, 0)) << format.mantissa_bits) +
              ((significand + rounding) >> dropped);
  uvec2 codes = is_nan(value) ? format.nan
              : code > format.largest ? format.overflow
              : code == 0u ? format.zero : uvec2(code, code | format.sign_bit);
  return negative ? codes.y : codes.x;
}

// 64-bit arithmetic on pairs of words, low word first.

uvec2 add(uvec2 a, uvec2 b) { return a + b + uvec2(0u, uint(a.x + b.x < a.x)); }
uvec2 subtract(uvec2 a, uvec2 b) { return a - b - uvec2(0u, uint(a.x < b.x)); }
bool less(uvec2 a, uvec2 b) { return a.y < b.y || (a.y == b.y && a.x < b.x); }

uvec2 multiply(uvec2 a, uvec2 b) {
  uint high, low;
  umulExtended(a.x, b.x, high, low);
  return uvec2(low, high + a.x * b.y + a.y * b.x);
}

// The difference of two counts wraps to a huge one, which shifts everything out.
uvec2 shift_left(uvec2 a, uvec2 by) {
  uint carried = shift_right(a.x, 32u - by.x) | shift_left(a.x, by.x - 32u);
  return by.y != 0u ? uvec2(0u) : uvec2(shift_left(a.x, by.x), shift_left(a.y, by.x) | carried);
}

uvec2 shift_right(uvec2 a, uvec2 by) {
  uint carried = shift_left(a.y, 32u - by.x) | shift_right(a.y, by.x - 32u);
  return by.y != 0u ? uvec2(0u) : uvec2(shift_right(a.x, by.x) | carried, shift_right(a.y, by.x));
}

uvec2 divide(uvec2 a, uvec2 b) {
  if ((a.y | b.y) == 0u || b == uvec2(0u)) return uvec2(divide(a.x, b.x), 0u);
  uvec2 quotient = uvec2(0u);
  for (int bit = 63; bit >= 0; --bit) {
    quotient = add(quotient, quotient);
    if (!less(shift_right(a, uvec2(bit, 0)), b)) {
      a = subtract(a, shift_left(b, uvec2(bit, 0)));
      quotient.x |= 1u;
    }
  }
  return quotient;
}

uvec2 negated_if(bool negative, uvec2 a) { return negative ? subtract(uvec2(0u), a) : a; }
uvec2 magnitude_of(ivec2 a) { return negated_if(a.y < 0, uvec2(a)); }

ivec2 add(ivec2 a, ivec2 b) { return ivec2(add(uvec2(a), uvec2(b))); }
ivec2 subtract(ivec2 a, ivec2 b) { return ivec2(subtract(uvec2(a), uvec2(b))); }
ivec2 multiply(ivec2 a, ivec2 b) { return ivec2(multiply(uvec2(a), uvec2(b))); }
bool less(ivec2 a, ivec2 b) { return a.y < b.y || (a.y == b.y && uint(a.x) < uint(b.x)); }

ivec2 divide(ivec2 a, ivec2 b) {
  return ivec2(negated_if((a.y ^ b.y) < 0, divide(magnitude_of(a), magnitude_of(b))));
}

ivec2 to_long(int a) { return ivec2(a, a >> 31); }
ivec2 to_long(uint a) { return ivec2(a, 0); }
ivec2 to_long(ivec2 a) { return a; }
ivec2 to_long(uvec2 a) { return ivec2(a); }

// Truncates. NaN gives 0, and what is out of range the nearer end.
ivec2 to_long(float a) {
  uint bits = floatBitsToUint(a) & 0x7fffffffu;
  int exponent = int(bits >> 23) - 150;
  uvec2 significand = uvec2((bits & 0x007fffffu) | 0x00800000u, 0u);
  uvec2 size = exponent < 0 ? shift_right(significand, uvec2(-exponent, 0))
                            : shift_left(significand, uvec2(exponent, 0));
  if (bits > 0x7f800000u) return ivec2(0);
  if (exponent >= 40) return a < 0.0 ? ivec2(0, 0x80000000u) : ivec2(-1, 0x7fffffff);
  return ivec2(negated_if(a < 0.0, size));
}

// Wraps like the above, short of 64 bits' range. Beyond it, this gives int's own ends.
int to_int(float a) {
  return abs(a) >= 9223372036854775808.0 ? (a < 0.0 ? ~0x7fffffff : 0x7fffffff) : to_long(a).x;
}

// The lowest bit that is kept stands for all that are dropped, so that it rounds only once.
float to_float(uvec2 a) {
  uvec2 dropped = uvec2(findMSB(a.y) + 1, 0);
  uvec2 kept = shift_right(a, dropped);
  float scale = uintBitsToFloat((dropped.x + 127u) << 23);
  return float(kept.x | uint(shift_left(kept, dropped) != a)) * scale;
}

float to_float(ivec2 a) { return (a.y < 0 ? -1.0 : 1.0) * to_float(magnitude_of(a)); }

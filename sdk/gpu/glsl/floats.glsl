// Arithmetic on float, and functions with a small relative error. GLSL's own promise only an
// absolute one, and leave results outside their domains undefined.

// By bits, since a driver may assume that no operand is NaN.
bool is_nan(float a) { return (floatBitsToUint(a) & 0x7fffffffu) > 0x7f800000u; }
bool is_infinite(float a) { return (floatBitsToUint(a) & 0x7fffffffu) == 0x7f800000u; }
float copy_sign(float size, float source) {
  return uintBitsToFloat((floatBitsToUint(size) & 0x7fffffffu) |
                         (floatBitsToUint(source) & 0x80000000u));
}

float add(float a, float b) { return a + b; }
float subtract(float a, float b) { return a - b; }
float multiply(float a, float b) { return a * b; }
float negate(float a) { return -a; }
float absolute(float a) { return abs(a); }
float signum(float a) { return a == 0.0 || is_nan(a) ? a : copy_sign(1.0, a); }
bool less(float a, float b) { return a < b; }
bool less_or_equal(float a, float b) { return a <= b; }
float maximum(float a, float b) { return is_nan(a) ? a : is_nan(b) ? b : max(a, b); }
float minimum(float a, float b) { return is_nan(a) ? a : is_nan(b) ? b : min(a, b); }

// A GPU's quotient may be off in the last place. Between whole numbers, which models round next,
// it is made exact where it is a multiple of a half.
float divide(float a, float b) {
  float quotient = a / b;
  float snapped = 0.5 * roundEven(2.0 * quotient);
  bool whole = a == trunc(a) && b == trunc(b) && abs(a) < 8388608.0;
  return whole && snapped * b == a ? snapped : quotient;
}

// Long division in binary, in which every step is exact.
float remainder_of(float a, float b) {
  if (is_nan(a) || is_nan(b) || is_infinite(a) || b == 0.0) return NAN;
  float rest = abs(a);
  uint divisor = floatBitsToUint(abs(b));
  for (int turn = 0; turn < 256 && rest >= abs(b); ++turn) {
    uint scaled = (floatBitsToUint(rest) & 0x7f800000u) | (divisor & 0x007fffffu);
    rest -= uintBitsToFloat(scaled > floatBitsToUint(rest) ? scaled - 0x00800000u : scaled);
  }
  return copy_sign(rest, a);
}

float modulo(float a, float b) {
  float rest = remainder_of(a, b);
  return rest != 0.0 && (rest > 0.0) != (b > 0.0) ? rest + b : rest;
}

float square_root(float a) { return a < 0.0 ? NAN : sqrt(a); }
float exponential(float a) { return is_nan(a) ? a : exp(a); }

float exp_minus_1(float a) {
  if (!(abs(a) < 0.25)) return exponential(a) - 1.0;
  return a + a * a * (0.5 + a * (1.0 / 6.0 + a * (1.0 / 24.0 + a * (1.0 / 120.0 + a / 720.0))));
}

float small_atanh(float a) {
  float s = a * a;
  return a + a * s * (1.0 / 3.0 + s * (1.0 / 5.0 + s * (1.0 / 7.0 + s / 9.0)));
}

float logarithm(float a) {
  if (is_nan(a) || a < 0.0) return NAN;
  if (a == 0.0) return -INFINITY;
  if (is_infinite(a)) return a;
  return a > 0.7 && a < 1.4 ? 2.0 * small_atanh((a - 1.0) / (a + 1.0)) : log(a);
}

float log_1_plus(float a) {
  return abs(a) < 0.3 ? 2.0 * small_atanh(a / (2.0 + a)) : logarithm(1.0 + a);
}

float power(float a, float b) {
  if (b == 0.0 || a == 1.0) return 1.0;
  if (is_nan(a) || is_nan(b)) return NAN;
  bool whole = b == trunc(b);
  if (whole && abs(b) < 32.0) {
    float product = 1.0;
    for (int bit = 4; bit >= 0; --bit) {
      product *= (int(abs(b)) >> bit & 1) != 0 ? product * a : product;
    }
    return b < 0.0 ? 1.0 / product : product;
  }
  if (a < 0.0 && !whole && !is_infinite(a)) return NAN;
  float size = a == -1.0 ? 1.0 : exponential(b * logarithm(abs(a)));
  return whole && fract(0.5 * b) == 0.5 ? copy_sign(size, a) : size;
}

float logistic(float a) { return 1.0 / (1.0 + exponential(-a)); }
float softplus(float a) { return maximum(a, 0.0) + log_1_plus(exponential(-abs(a))); }

float hyperbolic_tangent(float a) {
  float grown = exp_minus_1(2.0 * min(abs(a), 10.0));
  return is_nan(a) ? a : copy_sign(abs(a) < 10.0 ? grown / (grown + 2.0) : 1.0, a);
}

float hyperbolic_cosine(float a) {
  float root = exponential(0.5 * abs(a));
  precise float rising = (0.5 * root) * root;
  return rising + 0.5 * exponential(-abs(a));
}

float hyperbolic_sine(float a) { return hyperbolic_tangent(a) * hyperbolic_cosine(a); }

float area_sine(float a) {
  float size = abs(a);
  if (size > 1e9) return copy_sign(logarithm(size) + 0.69314718, a);
  return copy_sign(log_1_plus(size + a * a / (1.0 + sqrt(1.0 + a * a))), a);
}

float area_cosine(float a) {
  if (a > 1e9) return logarithm(a) + 0.69314718;
  precise float excess = a - 1.0;
  return a < 1.0 ? NAN : log_1_plus(excess + sqrt(excess * (a + 1.0)));
}

float area_tangent(float a) { return 0.5 * (log_1_plus(a) - log_1_plus(-a)); }

// The binary digits of 2 / pi, from 32 places before the point.
const uint kQuartersPerRadian[7] = uint[](0u, 0xa2f9836eu, 0x4e441529u, 0xfc2757d1u, 0xf534ddc0u,
                                          0xdb629599u, 0x3c439041u);

uint quarters_per_radian_from(uint place) {
  uint word = place / 32u, shift = place % 32u;
  return kQuartersPerRadian[word] << shift | kQuartersPerRadian[word + 1u] >> 1 >> (31u - shift);
}

// Takes the nearest number of quarter turns off an angle of any size, in fixed point. Digits of
// 2 / pi that could only add whole turns are skipped.
float without_quarter_turns(float angle, out int quarters) {
  quarters = 0;
  if (abs(angle) < 0.78) return angle;
  uint bits = floatBitsToUint(abs(angle));
  uint significand = (bits & 0x007fffffu) | 0x00800000u;
  uint place = (bits >> 23) - 120u;
  uint high, low;
  umulExtended(significand, quarters_per_radian_from(place + 32u), high, low);
  high += significand * quarters_per_radian_from(place);
  int direction = angle < 0.0 ? -1 : 1;
  quarters = direction * int((high + 0x20000000u) >> 30);
  float rest = float(bitfieldExtract(int(high), 0, 30)) + float(low) / 4294967296.0;
  return float(direction) * rest * (1.57079633 / 1073741824.0);
}

// The sine of the angle plus some quarter turns.
float shifted_sine(float angle, int quarters) {
  if (is_nan(angle) || is_infinite(angle)) return NAN;
  int quadrant;
  float reduced = without_quarter_turns(angle, quadrant);
  quadrant += quarters;
  float s = reduced * reduced;
  float value = (quadrant & 1) == 0
      ? reduced + reduced * s * (-1.0 / 6.0 + s * (1.0 / 120.0 + s * (s / 362880.0 - 1.0 / 5040.0)))
      : 1.0 + s * (-0.5 + s * (1.0 / 24.0 + s * (s / 40320.0 - 1.0 / 720.0)));
  return (quadrant & 2) == 0 ? value : -value;
}

float arc_tangent(float a) {
  // Two halvings bring the angle under pi / 16, where the series is short.
  float t = abs(a) > 1.0 ? 1.0 / abs(a) : abs(a);
  t /= 1.0 + sqrt(1.0 + t * t);
  t /= 1.0 + sqrt(1.0 + t * t);
  float s = t * t;
  float angle = 4.0 * (t + t * s * (-1.0 / 3.0 + s * (1.0 / 5.0 + s * (s / 9.0 - 1.0 / 7.0))));
  return copy_sign(abs(a) > 1.0 ? 1.57079633 - angle : angle, a);
}

float arc_sine(float a) { return arc_tangent(a / square_root((1.0 - a) * (1.0 + a))); }
float arc_cosine(float a) { return 2.0 * arc_tangent(square_root((1.0 - a) / (1.0 + a))); }

// A Chebyshev fit, with a relative error of 1.2e-7.
float complementary_erf(float a) {
  float t = 1.0 / (1.0 + 0.5 * abs(a));
  float fit = 1.48851587 + t * (-0.82215223 + t * 0.17087277);
  fit = -0.18628806 + t * (0.27886807 + t * (-1.13520398 + t * fit));
  fit = -1.26551223 + t * (1.00002368 + t * (0.37409196 + t * (0.09678418 + t * fit)));
  float tail = t * exp(fit - a * a);
  return a < 0.0 ? 2.0 - tail : tail;
}

float error_function(float a) {
  if (!(abs(a) < 0.5)) return copy_sign(1.0 - complementary_erf(abs(a)), a);
  float s = a * a;
  float series = 0.1 + s * (-1.0 / 42.0 + s * (1.0 / 216.0 - s / 1320.0));
  return 1.12837917 * (a + a * s * (s * series - 1.0 / 3.0));
}

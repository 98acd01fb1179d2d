// What follows from the basic arithmetic, for any integer type T.

bool is_nan(T a) { return false; }
bool less_or_equal(T a, T b) { return !less(b, a); }
T maximum(T a, T b) { return less(a, b) ? b : a; }
T minimum(T a, T b) { return less(b, a) ? b : a; }
T negate(T a) { return subtract(T(0), a); }
T absolute(T a) { return less(a, T(0)) ? negate(a) : a; }
T signum(T a) { return T(to_long(less(a, T(0)) ? -1 : int(a != T(0)))); }
T remainder_of(T a, T b) { return b == T(0) ? b : subtract(a, multiply(divide(a, b), b)); }

T modulo(T a, T b) {
  T rest = remainder_of(a, b);
  return rest != T(0) && less(rest, T(0)) != less(b, T(0)) ? add(rest, b) : rest;
}

T power(T a, ivec2 exponent) {
  T product = T(to_long(1));
  if (exponent.y < 0 && absolute(a) != product) return T(0);
  for (uvec2 bits = uvec2(exponent); bits != uvec2(0u); bits = shift_right(bits, uvec2(1, 0))) {
    if ((bits.x & 1u) != 0u) product = multiply(product, a);
    a = multiply(a, a);
  }
  return product;
}

// Which elements of a 16 x 16 cooperative matrix each lane holds, on NVIDIA's GPUs: two pairs of
// one row, and then the same of the row eight further down. lanes_probe.glsl checks it.

#define LANE (gl_LocalInvocationID.x % 32)

// The row and column of an element of LeftTerms or Sums.
uvec2 place_in_matrix(uint element) {
  return uvec2(LANE / 4 + element / 4 * 8, LANE % 4 * 2 + element % 2 + element / 2 % 2 * 8);
}

LeftTerms left_terms(uvec4 pairs) {
  LeftTerms terms = LeftTerms(0.0);
  [[unroll]] for (int pair = 0; pair < 4; ++pair) {
    f16vec2 halves = unpackFloat2x16(pairs[pair]);
    terms[2 * pair] = halves.x;
    terms[2 * pair + 1] = halves.y;
  }
  return terms;
}

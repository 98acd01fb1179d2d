// Normalises dense rows of QUADS quads, which come from `quad_at`. LANES invocations hold a row in
// registers, so it is read once. Places beyond an edge repeat the last one, so that no load waits
// behind a branch.

#define OWN_QUADS ((QUADS + LANES - 1) / LANES)

// Many lanes are summed in two rounds, of which the first takes them in bunches.
#define BUNCH (LANES > 16 ? 16 : LANES)

shared float shares[2][WORKGROUP_SIZE];
shared float bunches[WORKGROUP_SIZE / BUNCH];

uint place_of(uint i) { return i * LANES + gl_LocalInvocationID.x % LANES; }

bool is_in_row(uint i) { return QUADS % LANES == 0 || place_of(i) < QUADS; }

float mean_of_row(uint turn, vec4 own) {
  uint thread = gl_LocalInvocationID.x;
  shares[turn][thread] = dot(own, vec4(1));
  barrier();
  float sum = 0.0;
  [[unroll]] for (uint i = 0; i < BUNCH; ++i) sum += shares[turn][thread / BUNCH * BUNCH + i];
#if LANES > 16
  if (thread % BUNCH == 0) bunches[thread / BUNCH] = sum;
  barrier();
  sum = 0.0;
  uint first = thread / LANES * (LANES / BUNCH);
  [[unroll]] for (uint i = 0; i < LANES / BUNCH; ++i) sum += bunches[first + i];
#endif
  return divide(sum, float(4 * QUADS));
}

void main() {
  uint row = thread_index() / LANES;
  uint start = min(row, p.rows - 1) * QUADS;
  vec4 scales[OWN_QUADS];
  vec4 shifts[OWN_QUADS];
  vec4 quads[OWN_QUADS];
  vec4 sum = vec4(0);
  [[unroll]] for (uint i = 0; i < OWN_QUADS; ++i) {
    uint place = min(place_of(i), QUADS - 1);
    scales[i] = scale(place);
#if SHIFTED
    shifts[i] = shift(place);
#endif
    quads[i] = quad_at(start + place);
    sum += is_in_row(i) ? quads[i] : vec4(0);
  }
  float mean = CENTRES != 0 ? mean_of_row(0, sum) : 0.0;

  vec4 squares = vec4(0);
  [[unroll]] for (uint i = 0; i < OWN_QUADS; ++i) {
    quads[i] = is_in_row(i) ? quads[i] - mean : vec4(0);
    squares += quads[i] * quads[i];
  }
  float factor = inversesqrt(mean_of_row(1, squares) + p.epsilon);

  [[unroll]] for (uint i = 0; i < OWN_QUADS; ++i) {
    vec4 value = quads[i] * factor * scales[i];
#if SHIFTED
    value += shifts[i];
#endif
    if (row < p.rows && is_in_row(i)) normalised(start + place_of(i)) = normalised_item(value);
  }
}

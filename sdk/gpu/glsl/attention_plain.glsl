// Attention in float32. LANES threads share OWN_QUERIES queries. Each scores four keys of a block,
// and then sums its own quads of the values.

#define KEYS (4 * LANES)
#define TEAMS (WORKGROUP_SIZE / LANES)
#define QUERIES (TEAMS * OWN_QUERIES)
#define OWN_QUADS ((VALUE_QUADS + LANES - 1) / LANES)
#define KEY_FETCHES ((KEYS * KEY_QUADS + WORKGROUP_SIZE - 1) / WORKGROUP_SIZE)
#define VALUE_FETCHES ((KEYS * VALUE_QUADS + WORKGROUP_SIZE - 1) / WORKGROUP_SIZE)

shared vec4 queries[QUERIES * PITCH];
shared vec4 block[KEYS * PITCH];  // keys, and then values
shared vec4 weights[QUERIES * (LANES + 1)];
shared float by_lane[QUERIES * LANES];

uint lane;
uint team;
uint first_query;
vec4 keys_fetched[KEY_FETCHES];
vec4 values_fetched[VALUE_FETCHES];
vec4 scores[OWN_QUERIES];
float peaks[OWN_QUERIES];
float totals[OWN_QUERIES];
vec4 sums[OWN_QUERIES][OWN_QUADS];

uint own_query(uint i) { return team + i * TEAMS; }

void load_queries() {
  [[unroll]] for (uint first = 0; first < QUERIES * KEY_QUADS; first += WORKGROUP_SIZE) {
    uint at = first + gl_LocalInvocationID.x;
    if (at < QUERIES * KEY_QUADS) {
      uint query = min(first_query + at / KEY_QUADS, p.queries - 1);
      queries[at / KEY_QUADS * PITCH + at % KEY_QUADS] =
          q(TOKEN(p.q_strides, head, query) + at % KEY_QUADS);
    }
  }
}

#define FETCH(fetched, FETCHES, tensor, strides, QUADS, first_key)                             \
  [[unroll]] for (uint i = 0; i < FETCHES; ++i) {                                              \
    uint at = i * WORKGROUP_SIZE + gl_LocalInvocationID.x;                                     \
    uint key = first_key + at / QUADS;                                                         \
    fetched[i] =                                                                               \
        key < p.keys ? tensor(TOKEN(strides, head / p.group_size, key) + at % QUADS) : vec4(0); \
  }

#define PUBLISH(fetched, FETCHES, QUADS)                                        \
  [[unroll]] for (uint i = 0; i < FETCHES; ++i) {                               \
    uint at = i * WORKGROUP_SIZE + gl_LocalInvocationID.x;                      \
    if (at < KEYS * QUADS) block[at / QUADS * PITCH + at % QUADS] = fetched[i]; \
  }

void score(uint first_key) {
  vec4 biases[OWN_QUERIES];
  [[unroll]] for (uint i = 0; i < OWN_QUERIES; ++i) {
    scores[i] = vec4(0);
    [[unroll]] for (uint j = 0; j < 4; ++j) {
      biases[i][j] = bias_of(first_query + own_query(i), first_key + lane + j * LANES);
    }
  }
  [[unroll]] for (uint quad = 0; quad < KEY_QUADS; ++quad) {
    mat4 keys;
    [[unroll]] for (uint j = 0; j < 4; ++j) keys[j] = block[(lane + j * LANES) * PITCH + quad];
    keys = transpose(keys);
    [[unroll]] for (uint i = 0; i < OWN_QUERIES; ++i) {
      vec4 query = queries[own_query(i) * PITCH + quad];
      [[unroll]] for (uint j = 0; j < 4; ++j) scores[i] = fma(vec4(query[j]), keys[j], scores[i]);
    }
  }
  [[unroll]] for (uint i = 0; i < OWN_QUERIES; ++i) {
    scores[i] = scores[i] * p.scale + biases[i];
    vec2 pair = max(scores[i].xy, scores[i].zw);
    by_lane[own_query(i) * LANES + lane] = max(pair.x, pair.y);
  }
}

void weigh() {
  [[unroll]] for (uint i = 0; i < OWN_QUERIES; ++i) {
    float peak = peaks[i];
    [[unroll]] for (uint j = 0; j < LANES; ++j) peak = max(peak, by_lane[own_query(i) * LANES + j]);
    // `precise` keeps the differences whole: masks are often the lowest float, and would overflow.
    precise float drop = peaks[i] - peak;
    precise vec4 below = scores[i] - peak;
    float shrink = exp(drop);
    vec4 weight = exp(below);
    peaks[i] = peak;
    totals[i] = totals[i] * shrink + dot(weight, vec4(1));
    weights[own_query(i) * (LANES + 1) + lane] = weight;
    [[unroll]] for (uint j = 0; j < OWN_QUADS; ++j) sums[i][j] *= shrink;
  }
}

void gather() {
  [[unroll]] for (uint source = 0; source < LANES; ++source) {
    [[unroll]] for (uint j = 0; j < OWN_QUADS; ++j) {
      uint quad = min(lane + j * LANES, VALUE_QUADS - 1);
      mat4 values;
      [[unroll]] for (uint n = 0; n < 4; ++n) {
        values[n] = block[(source + n * LANES) * PITCH + quad];
      }
      [[unroll]] for (uint i = 0; i < OWN_QUERIES; ++i) {
        vec4 weight = weights[own_query(i) * (LANES + 1) + source];
        [[unroll]] for (uint n = 0; n < 4; ++n) {
          sums[i][j] = fma(vec4(weight[n]), values[n], sums[i][j]);
        }
      }
    }
  }
}

void store() {
  [[unroll]] for (uint i = 0; i < OWN_QUERIES; ++i) {
    by_lane[own_query(i) * LANES + lane] = totals[i];
  }
  barrier();
  [[unroll]] for (uint i = 0; i < OWN_QUERIES; ++i) {
    float total = 0;
    [[unroll]] for (uint j = 0; j < LANES; ++j) total += by_lane[own_query(i) * LANES + j];
    float factor = p.keys > 0 ? 1 / total : 0.0;
    uint query = first_query + own_query(i);
    uint start = ((batch * p.queries + query) * p.heads + head) * VALUE_QUADS;
    [[unroll]] for (uint j = 0; j < OWN_QUADS; ++j) {
      uint quad = lane + j * LANES;
      if (query < p.queries && quad < VALUE_QUADS) y(start + quad) = y_item(sums[i][j] * factor);
    }
  }
}

void main() {
  batch = group_id().z;
  head = group_id().y;
  first_query = group_id().x * QUERIES;
  // Teams are interleaved in pairs: shared memory serves neighbours that read one quad together.
  lane = gl_LocalInvocationID.x / 2 % LANES;
  team = gl_LocalInvocationID.x / (2 * LANES) * 2 + gl_LocalInvocationID.x % 2;
  [[unroll]] for (uint i = 0; i < OWN_QUERIES; ++i) {
    peaks[i] = LOWEST;
    totals[i] = 0;
    [[unroll]] for (uint j = 0; j < OWN_QUADS; ++j) sums[i][j] = vec4(0);
  }

  FETCH(keys_fetched, KEY_FETCHES, k, p.k_strides, KEY_QUADS, 0)
  load_queries();
  uint end = CAUSAL != 0 ? min(p.keys, first_query + QUERIES) : p.keys;
  [[dont_unroll]] for (uint first_key = 0; first_key < end; first_key += KEYS) {
    PUBLISH(keys_fetched, KEY_FETCHES, KEY_QUADS)
    barrier();
    FETCH(values_fetched, VALUE_FETCHES, v, p.v_strides, VALUE_QUADS, first_key)
    score(first_key);
    barrier();
    PUBLISH(values_fetched, VALUE_FETCHES, VALUE_QUADS)
    weigh();
    barrier();
    FETCH(keys_fetched, KEY_FETCHES, k, p.k_strides, KEY_QUADS, first_key + KEYS)
    gather();
    barrier();
  }
  store();
}

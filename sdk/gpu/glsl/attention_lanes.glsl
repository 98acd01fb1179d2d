// Attention whose scores never leave the registers of the matrices, since lanes.glsl says where
// each one lies. A subgroup takes 16 queries. A lane has two of them, and shares them with three
// neighbours. The subgroups form TEAMS teams, which share out the keys of each step.

#define TEAM_THREADS (THREADS / TEAMS)
#define STEP_KEYS (TEAMS * KEYS)
#define KEY_PACKS (KEY_QUADS / 2)
#define VALUE_PACKS (VALUE_QUADS / 2)
#define KEY_MATRICES (KEY_PACKS / 2)
#define VALUE_MATRICES (VALUE_PACKS / 2)
#define SCORE_MATRICES (KEYS / 16)
#define OWN_SCORES (8 * SCORE_MATRICES)
#define KEY_FETCHES ((STEP_KEYS * KEY_PACKS + THREADS - 1) / THREADS)
#define VALUE_FETCHES ((STEP_KEYS * VALUE_PACKS + THREADS - 1) / THREADS)

// Padded, so that neighbouring tokens lie in different banks.
#define KEY_PITCH (KEY_PACKS + 1)
#define VALUE_PITCH (VALUE_PACKS + 1)
#define VALUE_START (STEP_KEYS * KEY_PITCH)
#define STEP_PACKS (VALUE_START + STEP_KEYS * VALUE_PITCH)
#define SUM_QUADS (2 * VALUE_MATRICES)

// Scores are kept as powers of two, unless a mask could overflow that way.
#define LOG2_E 1.44269504
#define SCORE_UNIT (MASK == MASK_FLOAT ? 1.0 : LOG2_E)

// One step of keys and values, and in the end the teams' sums.
shared uvec4 staged[max(STEP_PACKS, TEAMS > 1 ? (1 + SUM_QUADS) * THREADS : 0)];

uint team;
uint shared_head;
uint first_query;  // of the subgroup
uvec4 fetched_keys[KEY_FETCHES];
uvec4 fetched_values[VALUE_FETCHES];
LeftTerms queries[KEY_MATRICES];
float biases[OWN_SCORES];
float scores[OWN_SCORES];
Sums sums[VALUE_MATRICES];
vec2 peaks = vec2(LOWEST);
vec2 totals = vec2(0);  // of this lane's keys

// Keys beyond the end repeat the last one, and get no weight.
void fetch(uint first_key) {
  [[unroll]] for (uint i = 0; i < KEY_FETCHES; ++i) {
    uint pack = i * THREADS + gl_LocalInvocationID.x;
    uint key = min(first_key + pack / KEY_PACKS, p.keys - 1);
    fetched_keys[i] = k(TOKEN(p.k_strides, shared_head, key) + pack % KEY_PACKS);
  }
  [[unroll]] for (uint i = 0; i < VALUE_FETCHES; ++i) {
    uint pack = i * THREADS + gl_LocalInvocationID.x;
    uint key = min(first_key + pack / VALUE_PACKS, p.keys - 1);
    fetched_values[i] = v(TOKEN(p.v_strides, shared_head, key) + pack % VALUE_PACKS);
  }
}

void publish() {
  barrier();
  [[unroll]] for (uint i = 0; i < KEY_FETCHES; ++i) {
    uint pack = i * THREADS + gl_LocalInvocationID.x;
    uint at = pack / KEY_PACKS * KEY_PITCH + pack % KEY_PACKS;
    if (pack < STEP_KEYS * KEY_PACKS) staged[at] = fetched_keys[i];
  }
  [[unroll]] for (uint i = 0; i < VALUE_FETCHES; ++i) {
    uint pack = i * THREADS + gl_LocalInvocationID.x;
    uint at = VALUE_START + pack / VALUE_PACKS * VALUE_PITCH + pack % VALUE_PACKS;
    if (pack < STEP_KEYS * VALUE_PACKS) staged[at] = fetched_values[i];
  }
  barrier();
}

// An item of `q` is a pair of features, though its strides count packs like the others.
void load_queries() {
  [[unroll]] for (uint i = 0; i < KEY_MATRICES; ++i) {
    uvec4 pairs;
    [[unroll]] for (uint pair = 0; pair < 4; ++pair) {
      uvec2 place = place_in_matrix(2 * pair);
      uint query = min(first_query + place.x, p.queries - 1);
      pairs[pair] = q(4 * TOKEN(p.q_strides, head, query) + i * 8 + place.y / 2);
    }
    queries[i] = left_terms(pairs);
  }
}

void fetch_biases(uint first_key) {
  [[unroll]] for (uint i = 0; i < OWN_SCORES; ++i) {
    uvec2 place = place_in_matrix(i % 8);
    biases[i] = bias_of(first_query + place.x, first_key + team * KEYS + i / 8 * 16 + place.y);
  }
}

void score_keys(bool is_biased) {
  float scale = p.scale * SCORE_UNIT;
  [[unroll]] for (uint j = 0; j < SCORE_MATRICES; ++j) {
    Sums products = Sums(0.0);
    [[unroll]] for (uint i = 0; i < KEY_MATRICES; ++i) {
      RightTerms keys;
      LOAD_COLUMNS(keys, staged, (team * KEYS + j * 16) * KEY_PITCH + i * 2, KEY_PITCH);
      products = MULTIPLY_ADD(queries[i], keys, products);
    }
    [[unroll]] for (uint i = 0; i < 8; ++i) scores[j * 8 + i] = products[i] * scale;
  }
  if (is_biased) {
    [[unroll]] for (uint i = 0; i < OWN_SCORES; ++i) scores[i] += biases[i];
  }
}

vec2 weights_of(vec2 own_scores, vec2 own_peaks) {
  // `precise` keeps the difference whole: masks are often the lowest float, and would overflow.
  precise vec2 below = own_scores - own_peaks;
  return exp2(below * (LOG2_E / SCORE_UNIT));
}

// What was summed under a lower peak shrinks.
void raise_peaks() {
  vec2 before = peaks;
  [[unroll]] for (uint i = 0; i < OWN_SCORES; ++i) {
    peaks[i / 4 % 2] = max(peaks[i / 4 % 2], scores[i]);
  }
  peaks = max(peaks, subgroupShuffleXor(peaks, 1));
  peaks = max(peaks, subgroupShuffleXor(peaks, 2));
  vec2 shrink = weights_of(before, peaks);
  totals *= shrink;
  [[unroll]] for (uint i = 0; i < 8 * VALUE_MATRICES; ++i) sums[i / 8][i % 8] *= shrink[i / 4 % 2];
}

void add_values() {
  [[unroll]] for (uint j = 0; j < SCORE_MATRICES; ++j) {
    uvec4 pairs;
    [[unroll]] for (uint pair = 0; pair < 4; ++pair) {
      uint at = j * 8 + 2 * pair;
      vec2 weights = weights_of(vec2(scores[at], scores[at + 1]), vec2(peaks[pair / 2]));
      totals[pair / 2] += weights.x + weights.y;
      pairs[pair] = packHalf2x16(weights);
    }
    [[unroll]] for (uint i = 0; i < VALUE_MATRICES; ++i) {
      RightTerms values;
      uint at = VALUE_START + (team * KEYS + j * 16) * VALUE_PITCH + i * 2;
      LOAD_ROWS(values, staged, at, VALUE_PITCH);
      sums[i] = MULTIPLY_ADD(left_terms(pairs), values, sums[i]);
    }
  }
}

// `is_last` must be a constant. Only that step has keys beyond the end.
void take_step(uint first_key, bool is_last) {
  bool is_biased = MASK != MASK_NONE || CAUSAL != 0 || is_last;
  if (is_biased) fetch_biases(first_key);
  publish();
  if (!is_last) fetch(first_key + STEP_KEYS);
  if (TEAMS == 1 && first_query >= p.queries) return;
  score_keys(is_biased);
  raise_peaks();
  add_values();
}

void publish_sums() {
  barrier();
  staged[gl_LocalInvocationID.x] = floatBitsToUint(vec4(peaks, totals));
  [[unroll]] for (uint i = 0; i < SUM_QUADS; ++i) {
    vec4 quad;
    [[unroll]] for (uint j = 0; j < 4; ++j) quad[j] = sums[i / 2][i % 2 * 4 + j];
    staged[(1 + i) * THREADS + gl_LocalInvocationID.x] = floatBitsToUint(quad);
  }
  barrier();
}

// Both sides shrink to the higher peak.
void add_sums_of(uint thread) {
  vec4 theirs = uintBitsToFloat(staged[thread]);
  vec2 higher = max(peaks, theirs.xy);
  vec2 own_shrink = weights_of(peaks, higher);
  vec2 their_shrink = weights_of(theirs.xy, higher);
  peaks = higher;
  totals = totals * own_shrink + theirs.zw * their_shrink;
  [[unroll]] for (uint i = 0; i < SUM_QUADS; ++i) {
    vec4 quad = uintBitsToFloat(staged[(1 + i) * THREADS + thread]) * their_shrink[i % 2];
    [[unroll]] for (uint j = 0; j < 4; ++j) {
      sums[i / 2][i % 2 * 4 + j] = sums[i / 2][i % 2 * 4 + j] * own_shrink[i % 2] + quad[j];
    }
  }
}

// Neighbours trade pairs for quads: the even lane stores the upper query, the odd one the lower.
void store() {
  totals += subgroupShuffleXor(totals, 1);
  totals += subgroupShuffleXor(totals, 2);
  bool is_odd = LANE % 2 == 1;
  float factor = p.keys > 0 ? 1.0 / (is_odd ? totals.y : totals.x) : 0.0;
  uint query = first_query + LANE / 4 + LANE % 2 * 8;
  uint start = ((batch * p.queries + query) * p.heads + head) * VALUE_QUADS + LANE % 4 / 2;
  [[unroll]] for (uint i = 0; i < SUM_QUADS; ++i) {
    uint element = i % 2 * 2;
    vec2 upper = vec2(sums[i / 2][element], sums[i / 2][element + 1]);
    vec2 lower = vec2(sums[i / 2][element + 4], sums[i / 2][element + 5]);
    vec2 traded = subgroupShuffleXor(is_odd ? upper : lower, 1);
    vec4 quad = is_odd ? vec4(traded, lower) : vec4(upper, traded);
    if (query < p.queries) y(start + 2 * i) = y_item(quad * factor);
  }
}

void main() {
  batch = group_id().z;
  head = group_id().y;
  shared_head = head / p.group_size;
  team = TEAMS == 1 ? 0 : gl_LocalInvocationID.x / TEAM_THREADS;
  first_query = (group_id().x * TEAM_THREADS + gl_LocalInvocationID.x % TEAM_THREADS) / 32 * 16;
  uint queries_end = (group_id().x + 1) * (TEAM_THREADS / 32) * 16;
  uint end = CAUSAL != 0 ? min(p.keys, queries_end) : p.keys;

  [[unroll]] for (uint i = 0; i < VALUE_MATRICES; ++i) sums[i] = Sums(0.0);
  if (end > 0) {
    fetch(0);
    load_queries();
    uint key = 0;
    [[dont_unroll]] for (; key + STEP_KEYS < end; key += STEP_KEYS) take_step(key, false);
    take_step(key, true);
  }
  if (TEAMS > 1) publish_sums();
  if (team > 0) return;
  [[dont_unroll]] for (uint other = 1; other < TEAMS; ++other) {
    add_sums_of(gl_LocalInvocationID.x + other * TEAM_THREADS);
  }
  store();
}

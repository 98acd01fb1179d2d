// A tiled matrix product whose weights were packed on the host, so that they go from memory
// straight into the registers of cooperative matrices. The sums leave straight from there too. Only
// the rows pass through shared memory.
//
// A subgroup owns one panel of 32 columns, and multiplies 32 terms in a turn. The weights stand on
// the left of each multiplication, so the sums are transposed, and eight lanes store a panel's row.

#define TURNS (TILE_DEPTH / 32 / SLICES)
#define BANDS (OWN_ROWS / 16)
#define BLOCK_PACKS 128  // in the weights of one turn

#define DEPTH_PACKS (TILE_DEPTH / 8)
#define ROW_SWEEP (THREADS / DEPTH_PACKS)
#define ROW_FETCHES (TILE_ROWS / ROW_SWEEP)
#define STAGE_PACKS (TILE_ROWS * LEFT_PITCH)

// A lane has four quads of sums in each band. They leave in passes, shared out among the teams.
#define PASS_QUADS (BANDS % 2 == 0 ? 8 : 4)
#define RESULTS (PASS_QUADS / SLICES)
#define TEAM_THREADS (THREADS / SLICES)

// Two steps of the rows, and in the end the teams' sums.
shared uvec4 staged[SHARED_BYTES / 16];

uint stage = 0;
uint team;
uvec2 own_corner;  // in the tile
Row rows[ROW_FETCHES];
uvec4 fetched[ROW_FETCHES];
uint panel_start;
uvec4 weights[TURNS][4];
Sums sums[BANDS][2];

uint fetched_row(uint i) { return gl_LocalInvocationID.x / DEPTH_PACKS + i * ROW_SWEEP; }

void fetch_rows(uint k) {
  [[unroll]] for (uint i = 0; i < ROW_FETCHES; ++i) {
    uint at;
    bool exists = locate_term(rows[i], k + gl_LocalInvocationID.x % DEPTH_PACKS * 8, at);
    fetched[i] = exists ? a(at) : uvec4(0);
  }
}

void publish_rows() {
  stage = STAGE_PACKS - stage;
  [[unroll]] for (uint i = 0; i < ROW_FETCHES; ++i) {
    uint at = stage + fetched_row(i) * LEFT_PITCH + gl_LocalInvocationID.x % DEPTH_PACKS;
    staged[at] = fetched[i];
  }
  barrier();
}

void fetch_weights(uint k, uint turn) {
  uint block = panel_start + (k / 32 + team * TURNS + turn) * BLOCK_PACKS;
  [[unroll]] for (uint i = 0; i < 4; ++i) weights[turn][i] = b(block + i * 32);
}

void multiply(uint turn) {
  uint start = stage + own_corner.x * LEFT_PITCH + (team * TURNS + turn) * 4;
  [[unroll]] for (uint part = 0; part < 2; ++part) {
    [[unroll]] for (uint band = 0; band < BANDS; ++band) {
      RightTerms terms;
      LOAD_COLUMNS(terms, staged, start + band * 16 * LEFT_PITCH + part * 2, LEFT_PITCH);
      [[unroll]] for (uint j = 0; j < 2; ++j) {
        // The pairs are packed in the order of the hardware's registers.
        LeftTerms left = left_terms(weights[turn][part * 2 + j].xzyw);
        sums[band][j] = MULTIPLY_ADD(left, terms, sums[band][j]);
      }
    }
  }
}

// The registers of each turn are refilled as soon as it is over. `is_last` must be a constant: a
// branch around the fetches makes the loop a quarter slower.
void take_step(uint next, bool is_last) {
  publish_rows();
  if (!is_last) fetch_rows(next);
  [[unroll]] for (uint turn = 0; turn < TURNS; ++turn) {
    multiply(turn);
    if (!is_last) fetch_weights(next, turn);
  }
}

vec4 quad_of_sums(uint quad) {
  uint band = quad / 4;
  uint i = quad % 4;
  return vec4(sums[band][0][i], sums[band][0][i + 4], sums[band][1][i], sums[band][1][i + 4]);
}

uvec2 place_of_quad(uint quad) {
  return uvec2(own_corner.x + quad / 2 * 8 + LANE % 4 * 2 + quad % 2, own_corner.y / 4 + LANE / 4);
}

#if WIDTH == 4
// Nothing here branches on a row. One beyond the edge is a copy of the last, and is stored over it.
void store_whole_sums(vec4 results[RESULTS], uvec2 places[RESULTS]) {
  uint column = corner.y + places[0].y * 4;
  [[unroll]] for (uint i = 0; i < RESULTS; ++i) {
    uint row = min(corner.x + places[i].x, p.rows - 1);
    results[i] = finish(results[i], index_of(0, row, column), row, column);
  }
  [[unroll]] for (uint i = 0; i < RESULTS; ++i) {
    uint row = min(corner.x + places[i].x, p.rows - 1);
    y(index_of(0, row, column) / 4) = y_item(results[i]);
  }
}
#endif

void store_pass(uint first) {
  vec4 results[RESULTS];
  uvec2 places[RESULTS];
#if SLICES > 1
  barrier();
  [[unroll]] for (uint i = 0; i < PASS_QUADS; ++i) {
    staged[i * THREADS + gl_LocalInvocationID.x] = floatBitsToUint(quad_of_sums(first + i));
  }
  barrier();
#endif
  [[unroll]] for (uint i = 0; i < RESULTS; ++i) {
    uint quad = team * RESULTS + i;
    places[i] = place_of_quad(first + quad);
#if SLICES == 1
    results[i] = quad_of_sums(first + i);
#else
    uint at = quad * THREADS + gl_LocalInvocationID.x % TEAM_THREADS;
    results[i] = vec4(0);
    [[unroll]] for (uint other = 0; other < SLICES; ++other) {
      results[i] += uintBitsToFloat(staged[at + other * TEAM_THREADS]);
    }
#endif
  }
#if WIDTH == 4
  if (corner.y + places[0].y * 4 >= p.columns) return;
  if (p.splits == 1) {
    store_whole_sums(results, places);
  } else {
    [[unroll]] for (uint i = 0; i < RESULTS; ++i) store_quad(results[i], places[i]);
  }
#else
  STORE_ALL(results, places)
#endif
}

void main() {
  uint member = gl_LocalInvocationID.x / 32;
  team = SLICES == 1 ? 0 : member / TEAM_SIZE;
  own_corner = uvec2(member % TEAM_SIZE / TEAM_WIDTH * OWN_ROWS, member % TEAM_WIDTH * 32);
  locate_tile();

  // Rows and panels beyond the edge repeat the last one.
  [[unroll]] for (uint i = 0; i < ROW_FETCHES; ++i) {
    rows[i] = locate_row(0, min(corner.x + fetched_row(i), p.rows - 1));
  }
  uint panel = min(corner.y + own_corner.y, p.columns - 1) / 32;
  panel_start = panel * (p.depth / 32) * BLOCK_PACKS + LANE;
  [[unroll]] for (uint i = 0; i < 2 * BANDS; ++i) sums[i / 2][i % 2] = Sums(0.0);

  fetch_rows(depth_begin);
  [[unroll]] for (uint turn = 0; turn < TURNS; ++turn) fetch_weights(depth_begin, turn);
  [[dont_unroll]] for (uint k = depth_begin + TILE_DEPTH; k < depth_end; k += TILE_DEPTH) {
    take_step(k, false);
  }
  take_step(depth_end, true);

  [[unroll]] for (uint first = 0; first < 4 * BANDS; first += PASS_QUADS) store_pass(first);
}

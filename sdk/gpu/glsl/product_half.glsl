// Multiplies tiles on cooperative matrices: float16 terms, float32 sums. A member of a team is a
// subgroup, and its sums are fragments of 16 x 16.

#define MEMBER_THREADS 32
#define ROW_FRAGMENTS (OWN_ROWS / 16)
#define COLUMN_FRAGMENTS (OWN_COLUMNS / 16)
#define TURNS (TILE_DEPTH / 16 / SLICES)

// Sums leave through shared memory, a band at a time: one row of fragments from each member.
#define BAND_ROWS (16 * TEAM_HEIGHT)
#define BAND_QUADS (BAND_ROWS * COLUMN_QUADS)
#define RESULTS ((BAND_QUADS + THREADS - 1) / THREADS)
#define BAND_PITCH (COLUMN_QUADS + 2)

Sums sums[ROW_FRAGMENTS][COLUMN_FRAGMENTS];

uvec2 place_in_team(uint member) { return uvec2(member / TEAM_WIDTH, member % TEAM_WIDTH); }

void publish_left(uint row, uint pack, Pack terms) { tiles[row * LEFT_PITCH + pack] = terms; }

void clear_sums() {
  [[unroll]] for (uint i = 0; i < ROW_FRAGMENTS; ++i) {
    [[unroll]] for (uint j = 0; j < COLUMN_FRAGMENTS; ++j) sums[i][j] = Sums(0.0);
  }
}

void multiply(uint team, uvec2 place) {
  [[unroll]] for (uint turn = 0; turn < TURNS; ++turn) {
    uint term = (team * TURNS + turn) * 16;
    RightTerms right[COLUMN_FRAGMENTS];
    [[unroll]] for (uint j = 0; j < COLUMN_FRAGMENTS; ++j) {
      uint at = term * RIGHT_PITCH + (place.y * COLUMN_FRAGMENTS + j) * 2;
      LOAD_ROWS(right[j], tiles, RIGHT_START + at, RIGHT_PITCH);
    }
    [[unroll]] for (uint i = 0; i < ROW_FRAGMENTS; ++i) {
      uint row = i * BAND_ROWS + place.x * 16;
      LeftTerms left;
      LOAD_ROWS(left, tiles, row * LEFT_PITCH + term / PACK, LEFT_PITCH);
      [[unroll]] for (uint j = 0; j < COLUMN_FRAGMENTS; ++j) {
        sums[i][j] = MULTIPLY_ADD(left, right[j], sums[i][j]);
      }
    }
  }
}

void store_band(uint first_row) {
  vec4 results[RESULTS];
  uvec2 places[RESULTS];
  [[unroll]] for (uint i = 0; i < RESULTS; ++i) {
    uint quad = i * THREADS + gl_LocalInvocationID.x;
    places[i] = uvec2(first_row + quad / COLUMN_QUADS, quad % COLUMN_QUADS);
    results[i] = vec4(0);
    [[unroll]] for (uint team = 0; team < SLICES; ++team) {
      uint at = (team * BAND_ROWS + quad / COLUMN_QUADS) * BAND_PITCH + quad % COLUMN_QUADS;
      results[i] += uintBitsToFloat(tiles[at]);
    }
  }
  STORE_ALL(results, places)
}

void store_tile(uint team, uvec2 place) {
  [[unroll]] for (uint i = 0; i < ROW_FRAGMENTS; ++i) {
    if (i > 0) barrier();
    [[unroll]] for (uint j = 0; j < COLUMN_FRAGMENTS; ++j) {
      uint row = team * BAND_ROWS + place.x * 16;
      uint at = row * BAND_PITCH + (place.y * COLUMN_FRAGMENTS + j) * 4;
      STORE_ROWS(sums[i][j], tiles, at, BAND_PITCH);
    }
    barrier();
    if (gl_LocalInvocationID.x < BAND_QUADS) store_band(i * BAND_ROWS);
  }
}

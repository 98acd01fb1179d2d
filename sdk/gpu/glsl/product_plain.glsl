// Multiplies tiles in float32. A member of a team is one thread.

#define MEMBER_THREADS 1
#define OWN_QUADS (OWN_COLUMNS / 4)
#define TILE_QUADS (TILE_ROWS * COLUMN_QUADS)
#define RESULTS ((TILE_QUADS + THREADS - 1) / THREADS)

vec4 sums[OWN_ROWS][OWN_QUADS];

// Rows are interleaved in pairs: shared memory serves neighbours that read one quad together.
uvec2 place_in_team(uint member) {
  return uvec2(member / (2 * TEAM_WIDTH) * 2 + member % 2, member / 2 % TEAM_WIDTH);
}

// The left operand is transposed, so that a quad holds one term of four rows. Terms that are
// published together lie on neighbouring lines, which start in different banks.
uint line_of(uint pack, uint term) { return (term * DEPTH_PACKS + pack) * LEFT_PITCH; }

void publish_left(uint row, uint pack, Pack terms) {
  [[unroll]] for (uint i = 0; i < 4; ++i) tiles[line_of(pack, i) + row / 4][row % 4] = terms[i];
}

void clear_sums() {
  [[unroll]] for (uint i = 0; i < OWN_ROWS; ++i) {
    [[unroll]] for (uint j = 0; j < OWN_QUADS; ++j) sums[i][j] = vec4(0);
  }
}

// Odd rows go backwards, so that each multiplication shares a factor with the one before it.
void add_products(vec4 left[OWN_ROWS / 4], vec4 right[OWN_QUADS]) {
  [[unroll]] for (uint i = 0; i < OWN_ROWS; i += 2) {
    [[unroll]] for (uint j = 0; j < OWN_QUADS; ++j) {
      sums[i][j] = fma(vec4(left[i / 4][i % 4]), right[j], sums[i][j]);
    }
    [[unroll]] for (int j = OWN_QUADS - 1; j >= 0; --j) {
      sums[i + 1][j] = fma(vec4(left[i / 4][i % 4 + 1]), right[j].wzyx, sums[i + 1][j].wzyx).wzyx;
    }
  }
}

// A thread's quads are spread over the tile, so that neighbours read neighbours.
void multiply(uint team, uvec2 place) {
  [[unroll]] for (uint turn = 0; turn < TILE_DEPTH / SLICES; ++turn) {
    uint pack = team * (DEPTH_PACKS / SLICES) + turn / 4;
    uint term = turn % 4;
    vec4 left[OWN_ROWS / 4];
    vec4 right[OWN_QUADS];
    [[unroll]] for (uint i = 0; i < OWN_ROWS / 4; ++i) {
      left[i] = tiles[line_of(pack, term) + place.x + i * TEAM_HEIGHT];
    }
    [[unroll]] for (uint j = 0; j < OWN_QUADS; ++j) {
      right[j] = tiles[RIGHT_START + (pack * 4 + term) * RIGHT_PITCH + place.y + j * TEAM_WIDTH];
    }
    add_products(left, right);
  }
}

void store_tile(uint team, uvec2 place) {
  vec4 results[RESULTS];
  uvec2 places[RESULTS];
  [[unroll]] for (uint i = 0; i < OWN_ROWS; ++i) {
    [[unroll]] for (uint j = 0; j < OWN_QUADS; ++j) {
      uvec2 in_tile = uvec2((place.x + i / 4 * TEAM_HEIGHT) * 4 + i % 4, place.y + j * TEAM_WIDTH);
#if SLICES == 1
      results[i * OWN_QUADS + j] = sums[i][j];
      places[i * OWN_QUADS + j] = in_tile;
#else
      tiles[team * TILE_QUADS + in_tile.x * COLUMN_QUADS + in_tile.y] = sums[i][j];
#endif
    }
  }
#if SLICES > 1
  barrier();
  if (gl_LocalInvocationID.x >= TILE_QUADS) return;
  [[unroll]] for (uint i = 0; i < RESULTS; ++i) {
    uint at = i * THREADS + gl_LocalInvocationID.x;
    results[i] = tiles[at];
    [[unroll]] for (uint other = 1; other < SLICES; ++other) {
      results[i] += tiles[other * TILE_QUADS + at];
    }
    places[i] = uvec2(at / COLUMN_QUADS, at % COLUMN_QUADS);
  }
#endif
  STORE_ALL(results, places)
}

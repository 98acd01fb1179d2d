// How the operands of one tile of a matrix product are fetched. Terms move in packs of 16 bytes:
// along a row on the left, and across columns on the right.

#define DEPTH_PACKS (TILE_DEPTH / PACK)
#define COLUMN_PACKS (TILE_COLUMNS / PACK)
#define COLUMN_QUADS (TILE_COLUMNS / 4)

// The rows that the whole workgroup fetches at once, and how often it must.
#define LEFT_SWEEP (THREADS / DEPTH_PACKS)
#define LEFT_FETCHES (TILE_ROWS / LEFT_SWEEP)
#define RIGHT_SWEEP (THREADS / COLUMN_PACKS)
#define RIGHT_FETCHES (TILE_DEPTH / RIGHT_SWEEP)

#if PACK == 8
#define Pack uvec4
Pack pack_of(vec4 quads[2]) {
  return uvec4(packHalf2x16(quads[0].xy), packHalf2x16(quads[0].zw), packHalf2x16(quads[1].xy),
               packHalf2x16(quads[1].zw));
}
#else
#define Pack vec4
Pack pack_of(vec4 quads[1]) { return quads[0]; }
#endif

// One step's terms of both operands, and in the end the sums.
shared Pack tiles[SHARED_BYTES / 16];

Row left_rows[LEFT_FETCHES];
Pack left_fetched[LEFT_FETCHES];
Pack right_fetched[RIGHT_FETCHES];

// Terms from the end of the depth on are zeros. When the steps are whole, none is fetched.
bool is_in_depth(uint k) { return WHOLE_STEPS != 0 || k < depth_end; }

Pack load_left(Row row, uint k) {
  uint at;
#if A_WIDTH == PACK
  bool exists = locate_term(row, k, at);
  return exists && is_in_depth(k) ? a(at) : Pack(0);
#else
  vec4 quads[PACK / 4];
  [[unroll]] for (uint i = 0; i < PACK; i += A_WIDTH) {
    bool exists = locate_term(row, k + i, at);
#if A_WIDTH == 4
    quads[i / 4] = exists && is_in_depth(k + i) ? a(at) : vec4(0);
#else
    quads[i / 4][i % 4] = exists && is_in_depth(k + i) ? a(at) : 0.0;
#endif
  }
  return pack_of(quads);
#endif
}

// Columns beyond the edge repeat the last ones; their results are never stored.
#define RIGHT_PIECE(column) b((start + min(column, p.columns - B_WIDTH)) / B_WIDTH)

Pack load_right(uint k, uint column) {
  uint start = batch * p.b_batch + k * p.columns;
#if B_WIDTH == PACK
  return RIGHT_PIECE(column);
#else
  vec4 quads[PACK / 4];
  [[unroll]] for (uint i = 0; i < PACK; i += B_WIDTH) {
#if B_WIDTH == 4
    quads[i / 4] = RIGHT_PIECE(column + i);
#else
    quads[i / 4][i % 4] = RIGHT_PIECE(column + i);
#endif
  }
  return pack_of(quads);
#endif
}

void fetch(uint k) {
  uint thread = gl_LocalInvocationID.x;
  [[unroll]] for (uint i = 0; i < LEFT_FETCHES; ++i) {
    left_fetched[i] = load_left(left_rows[i], k + thread % DEPTH_PACKS * PACK);
  }
  [[unroll]] for (uint i = 0; i < RIGHT_FETCHES; ++i) {
    uint term = k + thread / COLUMN_PACKS + i * RIGHT_SWEEP;
    uint column = corner.y + thread % COLUMN_PACKS * PACK;
    right_fetched[i] = is_in_depth(term) ? load_right(term, column) : Pack(0);
  }
}

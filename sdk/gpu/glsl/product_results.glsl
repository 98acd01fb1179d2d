// The place of a workgroup's tile in a matrix product, and how its results are stored, in quads.

#if WIDTH == 4
#define ITEM(quad, i) quad
#else
#define ITEM(quad, i) quad[i]
#endif

// The threads form SLICES teams, which share out each step's terms; so a small tile still has many
// loads in flight. A member of a team computes OWN_ROWS x OWN_COLUMNS sums.
#define TEAM_WIDTH (TILE_COLUMNS / OWN_COLUMNS)
#define TEAM_HEIGHT (TILE_ROWS / OWN_ROWS)
#define TEAM_SIZE (TEAM_WIDTH * TEAM_HEIGHT)

uint batch;
uint split;
uvec2 corner;  // the tile's first row and column
uint depth_begin;
uint depth_end;

void locate_tile() {
#if TAKES_TURNS
  batch = group_id().z;
  split = p.turn;
#elif PACKED_WEIGHTS
  batch = 0;
  split = group_id().z;
#else
  batch = group_id().z / p.splits;
  split = group_id().z % p.splits;
#endif
  corner = group_id().yx * uvec2(TILE_ROWS, TILE_COLUMNS);
  depth_begin = split * p.split_depth;
  depth_end = min(depth_begin + p.split_depth, p.depth);
}

// Partial sums stay as they are. Places beyond the edge are clamped, so that this has no branch
// and the loads of many results can be in flight together.
vec4 finish_quad(vec4 sum, uvec2 in_tile) {
  uint row = min(corner.x + in_tile.x, p.rows - 1);
  [[unroll]] for (uint i = 0; i < 4; i += WIDTH) {
    uint column = min(corner.y + in_tile.y * 4 + i, p.columns - WIDTH);
    uint index = index_of(batch, row, column);
    ITEM(sum, i) = finish(ITEM(sum, i), index, row, channel_of(batch, column));
  }
  return sum;
}

void store_quad(vec4 sum, uvec2 in_tile) {
  uint row = corner.x + in_tile.x;
  uint start = TAKES_TURNS != 0 ? 0 : split * p.batches * p.rows * p.columns;
  [[unroll]] for (uint i = 0; i < 4; i += WIDTH) {
    uint column = corner.y + in_tile.y * 4 + i;
    uint at = (start + index_of(batch, row, column)) / WIDTH;
    if (row < p.rows && column < p.columns) {
#if TAKES_TURNS
      if (split > 0) ITEM(sum, i) += y(at);
#elif SEPARATE_PARTS
      if (p.splits > 1) {
        parts(at) = ITEM(sum, i);
        continue;
      }
#endif
      y(at) = y_item(ITEM(sum, i));
    }
  }
}

#define STORE_ALL(results, places)                                                                 \
  if (p.splits == 1) {                                                                             \
    [[unroll]] for (uint i = 0; i < RESULTS; ++i) results[i] = finish_quad(results[i], places[i]); \
  }                                                                                                \
  [[unroll]] for (uint i = 0; i < RESULTS; ++i) store_quad(results[i], places[i]);

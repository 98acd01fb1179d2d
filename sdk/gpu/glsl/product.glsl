// A tiled matrix product. A workgroup computes TILE_ROWS x TILE_COLUMNS results, TILE_DEPTH terms
// at a time, and fetches the next terms while it multiplies. Its threads form SLICES teams, which
// share out each step's terms; so a small tile still has many loads in flight.
//
// Everything moves in quads: four terms of a row on the left, four columns on the right.

#define DEPTH_QUADS (TILE_DEPTH / 4)
#define COLUMN_QUADS (TILE_COLUMNS / 4)
#define OWN_QUADS (OWN_COLUMNS / 4)
#define TEAM_WIDTH (TILE_COLUMNS / OWN_COLUMNS)
#define TEAM_HEIGHT (TILE_ROWS / OWN_ROWS)
#define TEAM_SIZE (TEAM_WIDTH * TEAM_HEIGHT)
#define THREADS (TEAM_SIZE * SLICES)
#define TILE_QUADS (TILE_ROWS * COLUMN_QUADS)
#define RESULTS ((TILE_QUADS + THREADS - 1) / THREADS)

#if WIDTH == 4
#define ITEM(quad, i) quad
#else
#define ITEM(quad, i) quad[i]
#endif

// The rows that the whole workgroup fetches at once, and how often it must.
#define LEFT_SWEEP (THREADS / DEPTH_QUADS)
#define LEFT_FETCHES (TILE_ROWS / LEFT_SWEEP)
#define RIGHT_SWEEP (THREADS / COLUMN_QUADS)
#define RIGHT_FETCHES (TILE_DEPTH / RIGHT_SWEEP)

#define RIGHT_START (TILE_ROWS * LEFT_PITCH)
#define STAGE_QUADS (RIGHT_START + TILE_DEPTH * COLUMN_QUADS)

// Two stages of both operands, and in the end each team's sums.
shared vec4 tiles[SHARED_QUADS];

uint batch;
uint split;
uvec2 corner;  // the tile's first row and column
uint depth_end;
Row left_rows[LEFT_FETCHES];
vec4 left_fetched[LEFT_FETCHES];
vec4 right_fetched[RIGHT_FETCHES];
vec4 sums[OWN_ROWS][OWN_QUADS];

// Columns beyond the edge repeat the last ones; their results are never stored.
vec4 load_right(uint k, uint column) {
  uint start = batch * p.b_batch + k * p.columns;
#if WIDTH == 4
  return b((start + min(column, p.columns - 4)) / 4);
#else
  uvec4 at = start + min(column + uvec4(0, 1, 2, 3), p.columns - 1);
  return vec4(b(at.x), b(at.y), b(at.z), b(at.w));
#endif
}

void fetch(uint k) {
  uint thread = gl_LocalInvocationID.x;
  [[unroll]] for (uint i = 0; i < LEFT_FETCHES; ++i) {
    left_fetched[i] = load_left(left_rows[i], k + thread % DEPTH_QUADS * 4, depth_end);
  }
  [[unroll]] for (uint i = 0; i < RIGHT_FETCHES; ++i) {
    uint term = k + thread / COLUMN_QUADS + i * RIGHT_SWEEP;
    uint column = corner.y + thread % COLUMN_QUADS * 4;
    right_fetched[i] = term < depth_end ? load_right(term, column) : vec4(0);
  }
}

void publish(uint stage) {
  uint thread = gl_LocalInvocationID.x;
  [[unroll]] for (uint i = 0; i < LEFT_FETCHES; ++i) {
    uint row = thread / DEPTH_QUADS + i * LEFT_SWEEP;
    tiles[stage + row * LEFT_PITCH + thread % DEPTH_QUADS] = left_fetched[i];
  }
  [[unroll]] for (uint i = 0; i < RIGHT_FETCHES; ++i) {
    tiles[stage + RIGHT_START + thread + i * THREADS] = right_fetched[i];
  }
}

// A thread's rows and quads of columns are spread over the tile, so that neighbours read neighbours.
void multiply(uint stage, uint team, uvec2 place) {
  [[unroll]] for (uint turn = 0; turn < DEPTH_QUADS / SLICES; ++turn) {
    uint quad = team * (DEPTH_QUADS / SLICES) + turn;
    vec4 left[OWN_ROWS];
    [[unroll]] for (uint i = 0; i < OWN_ROWS; ++i) {
      left[i] = tiles[stage + (place.x + i * TEAM_HEIGHT) * LEFT_PITCH + quad];
    }
    [[unroll]] for (uint term = 0; term < 4; ++term) {
      [[unroll]] for (uint j = 0; j < OWN_QUADS; ++j) {
        uint at = (quad * 4 + term) * COLUMN_QUADS + place.y + j * TEAM_WIDTH;
        vec4 right = tiles[stage + RIGHT_START + at];
        [[unroll]] for (uint i = 0; i < OWN_ROWS; ++i) {
          sums[i][j] = fma(vec4(left[i][term]), right, sums[i][j]);
        }
      }
    }
  }
}

// Partial sums stay as they are. Places beyond the edge are clamped, so that this has no branch
// and the loads of many results can be in flight together.
vec4 finish_quad(vec4 sum, uvec2 in_tile) {
  uint row = min(corner.x + in_tile.x, p.rows - 1);
  [[unroll]] for (uint i = 0; i < 4; i += WIDTH) {
    uint column = min(corner.y + in_tile.y * 4 + i, p.columns - WIDTH);
    ITEM(sum, i) = finish(ITEM(sum, i), index_of(batch, row, column), row, channel_of(batch, column));
  }
  return sum;
}

void store_quad(vec4 sum, uvec2 in_tile) {
  uint row = corner.x + in_tile.x;
  uint start = split * p.batches * p.rows * p.columns;
  [[unroll]] for (uint i = 0; i < 4; i += WIDTH) {
    uint column = corner.y + in_tile.y * 4 + i;
    if (row < p.rows && column < p.columns) {
      y((start + index_of(batch, row, column)) / WIDTH) = ITEM(sum, i);
    }
  }
}

void store_tile(uint team, uvec2 place) {
  vec4 results[RESULTS];
  uvec2 places[RESULTS];
  [[unroll]] for (uint i = 0; i < OWN_ROWS; ++i) {
    [[unroll]] for (uint j = 0; j < OWN_QUADS; ++j) {
      uvec2 in_tile = place + uvec2(i * TEAM_HEIGHT, j * TEAM_WIDTH);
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
    [[unroll]] for (uint other = 1; other < SLICES; ++other) results[i] += tiles[other * TILE_QUADS + at];
    places[i] = uvec2(at / COLUMN_QUADS, at % COLUMN_QUADS);
  }
#endif
  if (p.splits == 1) {
    [[unroll]] for (uint i = 0; i < RESULTS; ++i) results[i] = finish_quad(results[i], places[i]);
  }
  [[unroll]] for (uint i = 0; i < RESULTS; ++i) store_quad(results[i], places[i]);
}

void main() {
  uint thread = gl_LocalInvocationID.x;
  uint team = SLICES == 1 ? 0 : thread / TEAM_SIZE;
  uvec2 place = uvec2(thread % TEAM_SIZE / TEAM_WIDTH, thread % TEAM_WIDTH);
  batch = group_id().z / p.splits;
  split = group_id().z % p.splits;
  corner = group_id().yx * uvec2(TILE_ROWS, TILE_COLUMNS);
  uint depth_begin = split * p.split_depth;
  depth_end = min(depth_begin + p.split_depth, p.depth);

  [[unroll]] for (uint i = 0; i < LEFT_FETCHES; ++i) {
    uint row = corner.x + thread / DEPTH_QUADS + i * LEFT_SWEEP;
    left_rows[i] = locate_row(batch, min(row, p.rows - 1));
  }
  [[unroll]] for (uint i = 0; i < OWN_ROWS; ++i) {
    [[unroll]] for (uint j = 0; j < OWN_QUADS; ++j) sums[i][j] = vec4(0);
  }

  fetch(depth_begin);
  uint stage = 0;
  [[dont_unroll]] for (uint k = depth_begin; k < depth_end; k += TILE_DEPTH) {
    publish(stage);
    barrier();
    fetch(k + TILE_DEPTH);
    multiply(stage, team, place);
    stage = STAGE_QUADS - stage;
  }
#if SLICES > 1
  barrier();
#endif
  store_tile(team, place);
}

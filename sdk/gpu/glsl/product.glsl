// A tiled matrix product. A workgroup computes TILE_ROWS x TILE_COLUMNS results, TILE_DEPTH terms
// at a time, and fetches the next terms while it multiplies. It follows product_tile.glsl, and
// product_plain.glsl or product_half.glsl.

void publish() {
  uint thread = gl_LocalInvocationID.x;
  [[unroll]] for (uint i = 0; i < LEFT_FETCHES; ++i) {
    publish_left(thread / DEPTH_PACKS + i * LEFT_SWEEP, thread % DEPTH_PACKS, left_fetched[i]);
  }
  [[unroll]] for (uint i = 0; i < RIGHT_FETCHES; ++i) {
    uint term = thread / COLUMN_PACKS + i * RIGHT_SWEEP;
    tiles[RIGHT_START + term * RIGHT_PITCH + thread % COLUMN_PACKS] = right_fetched[i];
  }
}

void main() {
  uint thread = gl_LocalInvocationID.x;
  uint member = thread / MEMBER_THREADS;
  uint team = SLICES == 1 ? 0 : member / TEAM_SIZE;
  uvec2 place = place_in_team(member % TEAM_SIZE);
  locate_tile();

  [[unroll]] for (uint i = 0; i < LEFT_FETCHES; ++i) {
    uint row = corner.x + thread / DEPTH_PACKS + i * LEFT_SWEEP;
    left_rows[i] = locate_row(batch, min(row, p.rows - 1));
  }
  clear_sums();

  fetch(depth_begin);
  [[dont_unroll]] for (uint k = depth_begin; k < depth_end; k += TILE_DEPTH) {
    publish();
    barrier();
    fetch(WHOLE_STEPS != 0 ? min(k + TILE_DEPTH, depth_end - TILE_DEPTH) : k + TILE_DEPTH);
    multiply(team, place);
    barrier();
  }
  store_tile(team, place);
}

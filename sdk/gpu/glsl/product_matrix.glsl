// The left operand of a product, when it is a dense matrix.

#define Row uint

Row locate_row(uint batch, uint row) {
  return (batch * p.a_batch + row * p.depth) / A_WIDTH;
}

// Elements k to k + 3 of a row, or zeros from `end` on.
vec4 load_left(Row row, uint k, uint end) {
#if A_WIDTH == 4
  return k < end ? a(row + k / 4) : vec4(0);
#else
  vec4 quad;
  [[unroll]] for (uint i = 0; i < 4; ++i) quad[i] = k + i < end ? a(row + k + i) : 0.0;
  return quad;
#endif
}

uint channel_of(uint batch, uint column) { return column; }

uint index_of(uint batch, uint row, uint column) {
  return (batch * p.rows + row) * p.columns + column;
}

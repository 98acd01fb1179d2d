// Adds up the partial results of a product whose depth was split among workgroups.

Item join(uint item) {
  Item sum = Item(0);
  uint split = 0;
  // Four loads in flight at a time, and the epilogue's with the last of them.
  for (; split + 4 < p.splits; split += 4) {
    uint at = split * p.items + item;
    sum += (parts(at) + parts(at + p.items)) + (parts(at + 2 * p.items) + parts(at + 3 * p.items));
  }
  [[unroll]] for (uint rest = 0; rest < 4; ++rest) {
    sum += split + rest < p.splits ? parts((split + rest) * p.items + item) : Item(0);
  }
  uint index = item * WIDTH;
  sum = finish(sum, index, index / p.channels, index % p.channels);
  y(item) = y_item(sum);
  return sum;
}

#if NORMALISES
#define quad_at join  // normalise_rows.glsl follows
#else
void main() {
  if (thread_index() < p.items) join(thread_index());
}
#endif

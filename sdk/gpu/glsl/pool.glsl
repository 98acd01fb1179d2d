// Pools over up to three spatial axes. In vectors, x is the innermost of them. An
// invocation takes WIDTH neighbouring channels, which are one item of both buffers.
#if WIDTH == 4
#define Item vec4
#else
#define Item float
#endif

#define TRIPLE(array) ivec3(array[2], array[1], array[0])

bool within(ivec3 place, ivec3 begin, ivec3 end) {
  return all(greaterThanEqual(place, begin)) && all(lessThan(place, end));
}

int take_digit(inout uint number, int base) {
  uint digit = number % uint(base);
  number /= uint(base);
  return int(digit);
}

float combine(float total, float value) {
  if (NORM > 0) value = power(abs(value), float(NORM));
  return MAXIMUM == 1 ? maximum(total, value) : total + value;
}

float conclude(float total, int counted) {
#if NORM > 0
  return power(total, 1.0 / float(NORM));
#else
  return MAXIMUM == 1 ? total : total / float(max(counted, 1));
#endif
}

void main() {
  uint rest = thread_index();
  if (rest >= p.count) return;
  int channel = p.channels_last != 0u ? take_digit(rest, p.channels) : 0;
  ivec3 position;
  position.x = take_digit(rest, p.positions[2]);
  position.y = take_digit(rest, p.positions[1]);
  position.z = AXES == 3 ? take_digit(rest, p.positions[0]) : 0;
  if (p.channels_last == 0u) channel = take_digit(rest, p.channels);
  int plane = int(rest) * p.strides[0] + channel * p.strides[1];

  ivec3 pixels = TRIPLE(p.pixels);
  ivec3 corner = position * ivec3(STRIDE_2, STRIDE_1, STRIDE_0) - TRIPLE(p.pad_begin);
  vec4 totals = vec4(MAXIMUM == 1 ? -INFINITY : 0.0);
  int counted = 0;
  for (int i = 0; i < TAPS_0 * TAPS_1 * TAPS_2; ++i) {
    ivec3 tap = ivec3(i % TAPS_2, i / TAPS_2 % TAPS_1, i / (TAPS_2 * TAPS_1));
    ivec3 at = corner + tap * ivec3(DILATION_2, DILATION_1, DILATION_0);
    bool inside = within(at, ivec3(0), pixels);
    counted += int(COUNTS_PADDING == 1 ? all(lessThan(at, pixels + TRIPLE(p.pad_end))) : inside);
    if (inside) {
      int item = plane + at.z * p.strides[2] + at.y * p.strides[3] + at.x * p.strides[4];
      vec4 values = vec4(x(item));
      [[unroll]] for (int c = 0; c < WIDTH; ++c) totals[c] = combine(totals[c], values[c]);
    }
  }
  [[unroll]] for (int c = 0; c < WIDTH; ++c) totals[c] = conclude(totals[c], counted);
  y(thread_index()) = y_item(Item(totals));
}

shared float sums[THREADS];

void main() {
  uint row = gl_WorkGroupID.x;
  uint lane = gl_LocalInvocationID.x;
  float sum = 0.0;
  for (uint column = lane; column < p.columns; column += THREADS) {
    float value = x_get(x_index(row, column));
    sum += value * value;
  }
  sums[lane] = sum;

  for (uint count = THREADS; count > 1u; count = (count + 1u) / 2u) {
    barrier();
    if (lane < count / 2u) sums[lane] += sums[count - 1u - lane];
  }
  if (lane == 0u) y_set(row, sqrt(sums[0]));
}

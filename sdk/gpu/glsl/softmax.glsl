// Softmax, or its logarithm.
DEFINE_ACROSS_LANES(largest_of_lanes, float, max)
DEFINE_ACROSS_LANES(sum_of_lanes, float, add)

#define ELEMENT(i) x(line.at.x + i * p.x_step)

void main() {
  Line line = find_line();
  float largest = -INFINITY;
  FOR_SHARE(i, line) largest = max(largest, ELEMENT(i));
  largest = largest_of_lanes(line, largest);

  float sum = 0.0;
  FOR_SHARE(i, line) sum += exponential(ELEMENT(i) - largest);
  sum = sum_of_lanes(line, sum);

  FOR_SHARE(i, line) {
    precise float shifted = ELEMENT(i) - largest;
    y(line.at.y + i * p.y_step) =
        LOGARITHM == 1 ? shifted - logarithm(sum) : exponential(shifted) / sum;
  }
}

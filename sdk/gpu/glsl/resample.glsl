// Remakes one axis. A table gives each index of the output its p.taps pairs (index, weight).
void main() {
  if (thread_index() >= p.places) return;
  Place at = locate(thread_index());
#if WEIGHS
  float sum = 0.0;
  for (int tap = 0; tap < p.taps; ++tap) {
    ivec2 entry = table(at.table + tap);
    if (entry.y != 0) sum += intBitsToFloat(entry.y) * x(at.x + entry.x * p.x_step);
  }
  y(at.y) = sum;
#else
  y(at.y) = x(at.x + table(at.table).x * p.x_step);
#endif
}

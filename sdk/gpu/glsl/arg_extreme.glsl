// The position of each line's largest or smallest element. NaN counts as both.
struct Candidate {
  VALUE value;
  int position;  // negative for none
};

bool beats(VALUE a, VALUE b) {
  return is_nan(a) ? !is_nan(b) : !is_nan(b) && (LARGEST == 1 ? less(b, a) : less(a, b));
}

Candidate better(Candidate a, Candidate b) {
  bool wins_tie = (a.position > b.position) == (LAST == 1);
  bool wins = beats(a.value, b.value) || (!beats(b.value, a.value) && wins_tie);
  if (b.position < 0 || (a.position >= 0 && wins)) return a;
  return b;
}

DEFINE_ACROSS_LANES(best_of_lanes, Candidate, better)

void main() {
  Line line = find_line();
  Candidate best = Candidate(VALUE(0), -1);
  FOR_SHARE(i, line) best = better(best, Candidate(VALUE_OF(x(line.at.x + i * p.x_step)), i));
  best = best_of_lanes(line, best);
#if ONE_HOT
  FOR_SHARE(i, line) y(line.at.y + i * p.y_step) = CELL_OF(float(i == best.position));
#else
  if (line.exists && line.lane == 0) y(line.at.y) = uvec2(best.position, 0);
#endif
}

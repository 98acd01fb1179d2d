// Moves cells between `listed` and the places of `indexed` that tuples of indices name. `indexed`
// may be a piece of the real tensor: the rows from p.first_row on, of the first indexed axis.
void main() {
  if (thread_index() >= p.places) return;
  Place at = locate(thread_index());
  int place = at.indexed;
  for (int part = 0; part < TUPLE; ++part) {
    ivec2 given = to_long(indices(at.indices + part * p.tuple_step));
    int size = p.sizes[part];
    if (given.y != given.x >> 31 || given.x < -size || given.x >= size) {
      fault(0) = ivec4(1, size, given);
      return;
    }
    int index = given.x < 0 ? given.x + size : given.x;
    if (part == 0) {
      index -= p.first_row;
      if (index < 0 || index >= p.rows) return;
    }
    place += index * p.steps[part];
  }
#if SCATTERS
  indexed(place) = listed(at.listed);
#else
  listed(at.listed) = indexed(place);
#endif
}

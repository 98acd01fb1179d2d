// Running totals. Each lane takes a stretch of the line, and starts from the earlier ones' totals.
shared VALUE stretch_totals[WORKGROUP_SIZE];

void main() {
  Line line = find_line();
  int stretch = (p.line_length + int(p.lanes) - 1) / int(p.lanes);
  int first = line.lane * stretch;
  int end = min(first + stretch, line.count);

  VALUE total = IDENTITY;
  for (int i = first; i < end; ++i) total = COMBINE(total, VALUE_OF(x(line.at.x + i * p.x_step)));
  stretch_totals[gl_LocalInvocationIndex] = total;
  barrier();

  total = IDENTITY;
  for (uint back = uint(line.lane); back > 0u; --back) {
    total = COMBINE(total, stretch_totals[gl_LocalInvocationIndex - back * line.lane_spacing]);
  }
  for (int i = first; i < end; ++i) {
    VALUE next = COMBINE(total, VALUE_OF(x(line.at.x + i * p.x_step)));
    y(line.at.y + i * p.y_step) = CELL_OF((EXCLUSIVE == 1 ? total : next));
    total = next;
  }
}

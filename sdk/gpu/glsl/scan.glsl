// Running totals. Each lane takes a stretch of the line, and starts from the earlier ones' totals.
shared VALUE stretch_totals[WORKGROUP_SIZE];

void main() {
  Line line = find_line();
  int stretch = (p.line_length + int(p.lanes) - 1) / int(p.lanes);
  int first = line.lane * stretch;
  int end = min(first + stretch, line.count);

  VALUE total = IDENTITY;
  for (int i = first; i < end; ++i) total = COMBINE(total, VALUE_OF(x(line.at.x + i * p.x_step)));

  // Each round doubles the stretches that a lane's total covers.
  uint thread = gl_LocalInvocationIndex;
  stretch_totals[thread] = total;
  barrier();
  for (uint reach = 1u; reach < p.lanes; reach *= 2u) {
    if (uint(line.lane) >= reach) {
      total = COMBINE(stretch_totals[thread - reach * line.lane_spacing], total);
    }
    barrier();
    stretch_totals[thread] = total;
    barrier();
  }

  total = IDENTITY;
  if (line.lane > 0) total = stretch_totals[thread - line.lane_spacing];
  for (int i = first; i < end; ++i) {
    VALUE next = COMBINE(total, VALUE_OF(x(line.at.x + i * p.x_step)));
    y(line.at.y + i * p.y_step) = CELL_OF((EXCLUSIVE == 1 ? total : next));
    total = next;
  }
}

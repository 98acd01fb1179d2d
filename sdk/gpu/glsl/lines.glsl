// An invocation's share of a line: the elements lane, lane + p.lanes, and so on.
struct Line {
  Place at;
  bool exists;
  int count;  // 0 past the last line, where invocations must still reach every barrier
  int lane;
  uint lane_spacing;  // in gl_LocalInvocationIndex
};

Line find_line() {
  uint per_group = WORKGROUP_SIZE / p.lanes;
  uint thread = gl_LocalInvocationIndex;
  bool side_by_side = p.side_by_side != 0u;
  uint index = group_id().x * per_group + (side_by_side ? thread % per_group : thread / p.lanes);
  bool exists = index < p.places;
  return Line(locate(exists ? index : 0u), exists, exists ? p.line_length : 0,
              int(side_by_side ? thread / per_group : thread % p.lanes),
              side_by_side ? per_group : 1u);
}

#define FOR_SHARE(i, line) for (int i = line.lane; i < line.count; i += int(p.lanes))

// Defines a function that combines one value from each lane, and gives every lane the result.
#define DEFINE_ACROSS_LANES(name, Type, combine)                                   \
  shared Type name##_parts[WORKGROUP_SIZE];                                        \
  Type name(Line line, Type value) {                                               \
    uint thread = gl_LocalInvocationIndex;                                         \
    barrier();                                                                     \
    name##_parts[thread] = value;                                                  \
    barrier();                                                                     \
    for (uint reach = p.lanes / 2u; reach > 0u; reach /= 2u) {                     \
      if (uint(line.lane) < reach) {                                               \
        value = combine(value, name##_parts[thread + reach * line.lane_spacing]);  \
        name##_parts[thread] = value;                                              \
      }                                                                            \
      barrier();                                                                   \
    }                                                                              \
    return name##_parts[thread - uint(line.lane) * line.lane_spacing];             \
  }

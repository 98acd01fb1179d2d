// One side of a region or a box.
#pragma once

namespace tenon {

struct Interval {
  double length() const { return end - start; }

  double start;
  double end;
};

}  // namespace tenon

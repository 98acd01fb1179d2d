// Multiplies a matrix that was filled as lanes.glsl says by one that was loaded. Each lane reports
// whether it holds the sums that it should. All numbers are whole, so the sums are exact.

shared uvec4 stored[32];

float left_at(uvec2 place) { return float(place.x * 16 + place.y); }
float right_at(uvec2 place) { return float((place.x * 16 + place.y) * 37 % 251); }

void main() {
  uvec4 left;
  uvec4 in_a_row;
  [[unroll]] for (uint pair = 0; pair < 4; ++pair) {
    uvec2 place = place_in_matrix(2 * pair);
    left[pair] = packHalf2x16(vec2(left_at(place), left_at(place + uvec2(0, 1))));
    place = uvec2(LANE / 2, LANE % 2 * 8 + 2 * pair);
    in_a_row[pair] = packHalf2x16(vec2(right_at(place), right_at(place + uvec2(0, 1))));
  }
  stored[LANE] = in_a_row;
  barrier();
  RightTerms right;
  LOAD_ROWS(right, stored, 0, 2);
  Sums sums = MULTIPLY_ADD(left_terms(left), right, Sums(0.0));

  bool all_agree = true;
  [[unroll]] for (uint element = 0; element < 8; ++element) {
    uvec2 place = place_in_matrix(element);
    float sum = 0.0;
    for (uint k = 0; k < 16; ++k) sum += left_at(uvec2(place.x, k)) * right_at(uvec2(k, place.y));
    all_agree = all_agree && sums[element] == sum;
  }
  agrees(LANE) = uint(all_agree);
}

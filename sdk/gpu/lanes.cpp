#include "gpu/lanes.hpp"

#include <algorithm>

#include "gpu/glsl.hpp"
#include "gpu/ops/matrices.hpp"
#include "gpu/parallel.hpp"
#include "gpu/tensor.hpp"

namespace tenon::gpu {
namespace {

constexpr int kSubgroupLanes = 32;
constexpr int kElementsInALane = 8;
constexpr int64_t kPackedTerms = 32;

struct PackedPlace {
  int term;
  int column;
};

/// Where each element of a packed block of 32 x 32 comes from. The block is four transposed
/// matrices, two along the terms by two along the columns. The columns are shuffled, so that a lane
/// is left with the sums of four neighbours. A lane's pairs alternate between its two rows.
std::vector<PackedPlace> places_in_a_block() {
  std::vector<PackedPlace> places;
  for (int matrix = 0; matrix < 4; ++matrix) {
    for (int lane = 0; lane < kSubgroupLanes; ++lane) {
      for (int element = 0; element < kElementsInALane; ++element) {
        places.push_back({.term = matrix / 2 * 16 + element / 4 * 8 + lane % 4 * 2 + element % 2,
                          .column = lane / 4 * 4 + matrix % 2 * 2 + element / 2 % 2});
      }
    }
  }
  return places;
}

}  // namespace

bool probe_lanes(Device& device) {
  const Matrices form = device.limits().matrices;
  if (form == Matrices::kNone || !device.limits().may_use_lanes) {
    return false;
  }
  KernelSpec spec{.name = "probe",
                  .buffers = {writes("agrees", "uint")},
                  .workgroup = {kSubgroupLanes, 1, 1},
                  .extensions = {"GL_EXT_control_flow_attributes"},
                  .body = glsl("lanes_probe")};
  use_lanes(spec, form);
  const Shader shader{spec.name, spec.source(), 1};

  std::array<uint32_t, kSubgroupLanes> agrees{};
  const std::shared_ptr<Buffer> memory = device.allocate(sizeof(agrees));
  const Dispatch dispatch{device.build({&shader, 1}).front(),
                          {{{memory.get(), 0, sizeof(agrees)}, true}},
                          std::vector<uint32_t>(spec.parameter_words()),
                          {1, 1, 1}};
  const std::unique_ptr<Queue> queue = device.create_queue();
  const std::unique_ptr<Recording> recording = queue->record({&dispatch, 1}, false);
  queue->submit(*recording);
  queue->download(*memory, 0, std::as_writable_bytes(std::span(agrees)));
  return std::count(agrees.begin(), agrees.end(), 1) == kSubgroupLanes;
}

std::vector<float> pack_for_lanes(std::span<const float> matrix, int64_t columns) {
  const std::vector<PackedPlace> places = places_in_a_block();
  const int64_t depth = std::ssize(matrix) / columns;
  const int64_t panels = ceil_div(columns, kPackedPanel);
  std::vector<float> packed(panels * kPackedPanel * depth);
  run_in_parallel(panels, [&](size_t panel) {
    const int64_t first_column = panel * kPackedPanel;
    float* to = &packed[first_column * depth];
    for (int64_t first_term = 0; first_term < depth; first_term += kPackedTerms) {
      const float* block = &matrix[first_term * columns + first_column];
      for (const auto [term, column] : places) {
        *to++ = first_column + column < columns ? block[term * columns + column] : 0;
      }
    }
  });
  return packed;
}

}  // namespace tenon::gpu

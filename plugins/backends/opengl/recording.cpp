#include "opengl/recording.hpp"

#include <algorithm>

#include "gpu/hazards.hpp"
#include "gpu/tensor.hpp"
#include "gpu/timestamps.hpp"
#include "opengl/program.hpp"

namespace tenon::opengl {

// Delegating, so that the destructor runs should the driver fail.
Recording::Recording(Context& context, const gpu::Limits& limits,
                     std::span<const gpu::Dispatch> dispatches, bool timed)
    : Recording(context) {
  std::vector<uint32_t> uniforms;
  gpu::HazardTracker hazards;
  steps_.reserve(dispatches.size());
  for (const auto piece : gpu::cut_into_submissions(dispatches, limits)) {
    for (const gpu::Dispatch& dispatch : piece) {
      Step& step = steps_.emplace_back(step_for(dispatch, uniforms));
      step.needs_barrier = timed || hazards.needs_barrier(dispatch);
      step.ends_submission = &dispatch == &piece.back() && &dispatch != &dispatches.back();
    }
  }

  context.run("record commands", [&](const Gl& gl) {
    gl.GenBuffers(1, &uniforms_);
    gl.BindBuffer(GL_UNIFORM_BUFFER, uniforms_);
    gl.BufferData(GL_UNIFORM_BUFFER, std::span(uniforms).size_bytes(), uniforms.data(),
                  GL_STATIC_DRAW);
    if (timed && gl.QueryCounter != nullptr) {
      timestamps_.resize(steps_.size() + 1);
      gl.GenQueries(timestamps_.size(), timestamps_.data());
    }
  });
}

Recording::~Recording() {
  context_.discard([uniforms = uniforms_, timestamps = std::move(timestamps_)](const Gl& gl) {
    gl.DeleteBuffers(1, &uniforms);
    gl.DeleteQueries(timestamps.size(), timestamps.data());
  });
}

Recording::Step Recording::step_for(const gpu::Dispatch& dispatch,
                                    std::vector<uint32_t>& uniforms) const {
  const auto& program = static_cast<const Program&>(*dispatch.pipeline);
  const auto& [places, block_bytes] = program.parameters();
  const size_t first = uniforms.size();
  uniforms.resize(first + gpu::round_up(block_bytes, context_.driver().uniform_alignment) / 4);
  for (size_t word = 0; word < std::min(places.size(), dispatch.push_constants.size()); ++word) {
    uniforms[first + places[word]] = dispatch.push_constants[word];
  }

  Step step{.program = program.name(),
            .parameters_offset = 4 * first,
            .parameters_bytes = block_bytes,
            .groups = dispatch.groups};
  step.buffers.reserve(dispatch.buffers.size());
  for (const auto& [region, written] : dispatch.buffers) {
    step.buffers.push_back({start_of(*region.buffer) + region.offset, region.bytes});
  }
  return step;
}

void Recording::replay(const Gl& gl) const {
  auto timestamp = timestamps_.begin();
  const auto note_time = [&] {
    if (timestamp != timestamps_.end()) {
      gl.QueryCounter(*timestamp++, GL_TIMESTAMP);
    }
  };
  GLuint program = 0;
  note_time();
  for (const Step& step : steps_) {
    if (step.needs_barrier) {
      gl.MemoryBarrier(GL_SHADER_STORAGE_BARRIER_BIT);
    }
    if (step.program != program) {
      program = step.program;
      gl.UseProgram(program);
    }
    GLuint binding = 0;
    for (const auto& [start, bytes] : step.buffers) {
      gl.BindBufferRange(GL_SHADER_STORAGE_BUFFER, binding++, start.name, start.offset, bytes);
    }
    if (step.parameters_bytes > 0) {
      gl.BindBufferRange(GL_UNIFORM_BUFFER, 0, uniforms_, step.parameters_offset,
                         step.parameters_bytes);
    }
    gl.DispatchCompute(step.groups[0], step.groups[1], step.groups[2]);
    note_time();
    if (step.ends_submission) {
      gl.Flush();
    }
  }
  // For whatever comes next: kernels, copies, or a transfer to a texture.
  gl.MemoryBarrier(GL_SHADER_STORAGE_BARRIER_BIT | GL_BUFFER_UPDATE_BARRIER_BIT |
                   GL_PIXEL_BUFFER_BARRIER_BIT);
}

std::vector<gpu::Interval> Recording::timings() const {
  std::vector<GLuint64> times(timestamps_.size());
  context_.run("read timestamps", [&](const Gl& gl) {
    for (size_t index = 0; index < times.size(); ++index) {
      gl.GetQueryObjectui64v(timestamps_[index], GL_QUERY_RESULT, &times[index]);
    }
  });
  return gpu::intervals_between(times, 1);
}

}  // namespace tenon::opengl

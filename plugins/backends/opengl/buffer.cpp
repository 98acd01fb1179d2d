#include "opengl/buffer.hpp"

#include <fmt/core.h>

#include "gpu/sizes.hpp"

namespace tenon::opengl {

void copy_bytes(const Gl& gl, Address from, Address to, uint64_t bytes) {
  gl.BindBuffer(GL_COPY_READ_BUFFER, from.name);
  gl.BindBuffer(GL_COPY_WRITE_BUFFER, to.name);
  gl.CopyBufferSubData(GL_COPY_READ_BUFFER, GL_COPY_WRITE_BUFFER, from.offset, to.offset, bytes);
}

Buffer::Buffer(Context& context, Address start, uint64_t bytes)
    : context_(context), bytes_(bytes), start_(start) {}

// Delegating, so that the destructor runs should the allocation fail.
Buffer::Buffer(Context& context, uint64_t bytes, Use use)
    : Buffer(context, Address(), gpu::padded_size(bytes, context.driver().limits)) {
  is_owned_ = true;
  context.run(fmt::format("allocate {} bytes", bytes_).c_str(),
              [&](const Gl& gl) { allocate(gl, use); });
}

Buffer::~Buffer() {
  if (is_owned_) {
    context_.discard([name = start_.name](const Gl& gl) { gl.DeleteBuffers(1, &name); });
  }
}

void Buffer::allocate(const Gl& gl, Use use) {
  constexpr GLenum kTarget = GL_COPY_WRITE_BUFFER;
  gl.GenBuffers(1, &start_.name);
  gl.BindBuffer(kTarget, start_.name);
  if (use == Use::kStaging) {
    // Asking to read is what gets memory that the host caches.
    constexpr GLbitfield kMapping =
        GL_MAP_READ_BIT | GL_MAP_WRITE_BIT | GL_MAP_PERSISTENT_BIT | GL_MAP_COHERENT_BIT;
    gl.BufferStorage(kTarget, bytes_, nullptr, kMapping | GL_CLIENT_STORAGE_BIT);
    mapped_ = static_cast<std::byte*>(gl.MapBufferRange(kTarget, 0, bytes_, kMapping));
  } else if (gl.BufferStorage != nullptr) {
    // With no access for the host, the driver is never tempted to move it there.
    gl.BufferStorage(kTarget, bytes_, nullptr, 0);
  } else {
    gl.BufferData(kTarget, bytes_, nullptr, GL_DYNAMIC_COPY);
  }
}

}  // namespace tenon::opengl

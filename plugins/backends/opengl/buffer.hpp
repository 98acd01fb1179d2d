// Bytes of a buffer object. OpenGL keeps one alive while queued work uses it.
#pragma once

#include "opengl/context.hpp"

namespace tenon::opengl {

/// A place in a buffer object.
struct Address {
  GLuint name = 0;
  uint64_t offset = 0;

  Address operator+(uint64_t bytes) const { return {name, offset + bytes}; }
};

void copy_bytes(const Gl& gl, Address from, Address to, uint64_t bytes);

class Buffer : public gpu::Buffer {
 public:
  /// Staging memory needs Gl::BufferStorage.
  enum class Use { kKernels, kStaging };

  Buffer(Context& context, uint64_t bytes, Use use);
  /// Part of the application's buffer, which it does not own.
  Buffer(Context& context, Address start, uint64_t bytes);
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer() override;

  uint64_t bytes() const override { return bytes_; }
  std::byte* mapped() const override { return mapped_; }
  Address start() const { return start_; }

  /// Where it stands in for an object that kernels cannot bind, these copy from and to that.
  virtual void refresh() {}
  virtual void publish() {}
  /// Where the application finds the tensor.
  virtual Address shared_start() const { return start_; }

 protected:
  Context& context_;

 private:
  void allocate(const Gl& gl, Use use);

  uint64_t bytes_;
  Address start_;
  bool is_owned_ = false;
  std::byte* mapped_ = nullptr;
};

inline Address start_of(const gpu::Buffer& buffer) {
  return static_cast<const Buffer&>(buffer).start();
}

}  // namespace tenon::opengl

// The one loop behind layout changes and data movement.
#pragma once

#include <cstddef>

#include "cpu/engine/tensor.hpp"
#include "cpu/engine/thread_pool.hpp"
#include "cpu/kernels/transpose.hpp"

namespace tenon::cpu {

/// A copy between two views that are not empty, reduced to as few axes as their strides allow.
class StridedCopy {
 public:
  StridedCopy(const Tensor& from, const Tensor& to, Isa isa);

  bool transposes() const { return transpose_ != nullptr; }
  void run(const std::byte* from, std::byte* to, const ThreadPool& pool) const;

 private:
  struct Axis {
    int64_t size = 1;
    int64_t from = 0;  // strides, in elements
    int64_t to = 0;
  };

  template <class T>
  void copy_plane(const std::byte* from, std::byte* to, int64_t rows, int64_t columns) const;

  // The work is a stack of planes, and each plane is cut into tiles.
  std::array<Axis, kMaxRank> stack_;
  int stack_rank_ = 0;
  Axis rows_;
  Axis columns_;
  int64_t element_bytes_;
  Transpose transpose_ = nullptr;
};

}  // namespace tenon::cpu

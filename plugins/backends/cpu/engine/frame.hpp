// What a step sees while it runs.
#pragma once

#include <cstddef>

#include "cpu/engine/tensor.hpp"
#include "cpu/engine/thread_pool.hpp"

namespace tenon::plugin {
class Run;
}

namespace tenon::cpu {

/// Temporary memory, with a 64-byte aligned part for each worker.
struct Workspace {
  Address address;
  int64_t worker_bytes = 0;
};

class Frame {
 public:
  Frame(std::byte* const* buffers, const ThreadPool& pool, const plugin::Run& run)
      : buffers_(buffers), pool_(pool), run_(run) {}

  /// Null for an empty address.
  template <class T = float>
  T* data(Address address) const {
    return address ? reinterpret_cast<T*>(buffers_[address.buffer] + address.offset) : nullptr;
  }
  template <class T = float>
  T* data(const Tensor& tensor) const {
    return data<T>(tensor.address);
  }
  template <class T = float>
  T* data(Workspace workspace, int worker) const {
    workspace.address.offset += worker * workspace.worker_bytes;
    return data<T>(workspace.address);
  }

  /// See ThreadPool::parallel.
  template <class Body>
  void parallel(int64_t count, int64_t item_cost, const Body& body) const {
    pool_.parallel(count, item_cost, body);
  }

  const ThreadPool& pool() const { return pool_; }
  const plugin::Run& run() const { return run_; }

 private:
  std::byte* const* buffers_;
  const ThreadPool& pool_;
  const plugin::Run& run_;
};

}  // namespace tenon::cpu

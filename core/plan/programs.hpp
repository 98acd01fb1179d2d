// What a backend compiles a partition into: one program, or one for each set of shapes.
#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <unordered_set>

#include "core/plan/frame.hpp"
#include "core/plan/partition_view.hpp"

namespace tenon {

using PluginObject = std::unique_ptr<void, void(TENON_CALL*)(void*)>;

class Program {
 public:
  Program(std::shared_ptr<Backend> backend, std::shared_ptr<PartitionView> partition);

  void* handle() const { return handle_.get(); }

 private:
  // In this order, since the backend's program must go first.
  std::shared_ptr<Backend> backend_;
  std::shared_ptr<PartitionView> partition_;
  PluginObject handle_;
};

/// Whether the backend needs fixed shapes, and the partition's are not known until it is bound.
bool compiles_per_shape(const Backend& backend, const PartitionView& partition);

/// Shared by threads.
class Programs {
 public:
  /// Compiles at once, unless that has to wait for the shapes.
  Programs(std::shared_ptr<Backend> backend, std::shared_ptr<PartitionView> partition,
           size_t capacity);

  /// For the shapes that the frame is binding.
  std::shared_ptr<const Program> program_for(Frame& frame);
  /// Drops those that were compiled for shapes to which nothing is bound now.
  void trim();

 private:
  Fact fixed_fact(Frame& frame, const Value& value) const;

  std::shared_ptr<Backend> backend_;
  std::shared_ptr<PartitionView> partition_;
  size_t capacity_;
  std::shared_ptr<const Program> general_;
  /// The partition's, if it is compiled for each set of shapes.
  std::unordered_set<const Value*> inputs_;
  std::mutex mutex_;
  /// Most recently used first.
  std::list<std::pair<Ints, std::shared_ptr<const Program>>> by_shapes_;
};

}  // namespace tenon

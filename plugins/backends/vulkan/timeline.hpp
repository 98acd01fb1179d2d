// One stream's submissions to the hardware queue, numbered from 1, and what each keeps alive.
#pragma once

#include <exception>
#include <list>

#include "vulkan/connection.hpp"

namespace tenon::vulkan {

class Timeline {
 public:
  explicit Timeline(Connection& connection);
  Timeline(const Timeline&) = delete;
  Timeline& operator=(const Timeline&) = delete;
  ~Timeline();

  // These add to the next submission.

  /// A command buffer to record into, after all that has been added.
  VkCommandBuffer commands();
  void add(VkCommandBuffer recorded);
  void keep(std::shared_ptr<gpu::Buffer> buffer);
  /// The semaphores for it to wait for.
  Semaphores& waits() { return waits_; }

  bool is_recording() const { return recording_ != nullptr; }
  bool has_recorded_work() const { return !open_.empty() && open_.front().has_recorded_work; }
  bool has_unsent_work() const { return !open_.empty() || !waits_.handles.empty(); }

  tenon_fence last_sent() const { return completed_ + running_.size(); }
  tenon_fence next() const { return last_sent() + 1; }
  void send(const Semaphores& signals = {});
  /// Never blocks.
  bool has_completed(tenon_fence fence);
  /// Sends that submission, if it is the next. Even if that fails, it waits for the earlier ones.
  void wait(tenon_fence fence);

 private:
  struct Submission {
    Owned<VkFence> fence;
    std::vector<VkCommandBuffer> own;  // recorded anew for each use
    size_t own_used = 0;
    std::vector<VkCommandBuffer> commands;
    bool has_recorded_work = false;
    std::vector<std::shared_ptr<gpu::Buffer>> buffers;
  };

  template <class Action>
  void attempt(Action action);
  void throw_if_failed() const;
  Submission& open();
  void end_recording();
  void submit(const Semaphores& signals);
  void wait_for(VkFence fence) const;
  void retire_oldest();

  Connection& connection_;
  Owned<VkCommandPool> pool_;
  // A submission is spliced from list to list, so that no lack of memory can lose it.
  std::list<Submission> spare_;
  std::list<Submission> open_;  // at most one
  std::list<Submission> running_;
  VkCommandBuffer recording_ = nullptr;
  Semaphores waits_;
  tenon_fence completed_ = 0;
  std::exception_ptr failure_;
};

}  // namespace tenon::vulkan

#include "vulkan/timeline.hpp"

#include <chrono>
#include <utility>

namespace tenon::vulkan {
namespace {

/// Being woken costs tens of microseconds, which only matters to runs shorter than this.
constexpr std::chrono::milliseconds kPollingTime{3};
constexpr int kMostFailedWaits = 3;

}  // namespace

Timeline::Timeline(Connection& connection)
    : connection_(connection), pool_(connection.create_command_pool()) {}

Timeline::~Timeline() {
  try {
    wait(next());
  } catch (const std::exception&) {
    // Nothing is running: it has been waited for, or the device is lost.
  }
}

/// Later work would miss what the dropped work was to do, so the failure lasts.
template <class Action>
void Timeline::attempt(Action action) {
  try {
    action();
  } catch (...) {
    failure_ = failure_ ? failure_ : std::current_exception();
    open_.clear();
    waits_ = {};
  }
}

void Timeline::throw_if_failed() const {
  if (!failure_) {
    return;
  }
  try {
    std::rethrow_exception(failure_);
  } catch (const Error& error) {
    const char* advice = error.code() == TENON_ERROR_DEVICE ? "" : "; create a new session";
    throw Error(error.code(), error.what() + std::string(advice));
  } catch (const std::bad_alloc&) {
    throw Error(TENON_ERROR_OUT_OF_MEMORY, "out of memory; create a new session");
  }
}

Timeline::Submission& Timeline::open() {
  throw_if_failed();
  if (!open_.empty()) {
    return open_.front();
  }
  const Api& api = connection_.api();
  if (spare_.empty()) {
    spare_.push_back({connection_.create(api.vkCreateFence, api.vkDestroyFence,
                                         {VK_STRUCTURE_TYPE_FENCE_CREATE_INFO}, "create a fence")});
  }
  VkFence fence = spare_.front().fence.get();
  check(api.vkResetFences(connection_.device(), 1, &fence), "reset a fence");
  open_.splice(open_.end(), spare_, spare_.begin());
  return open_.front();
}

VkCommandBuffer Timeline::commands() {
  if (recording_ == nullptr) {
    Submission& submission = open();
    if (submission.own_used == submission.own.size()) {
      submission.own.push_back(connection_.allocate_commands(pool_.get()));
    }
    submission.commands.reserve(submission.commands.size() + 1);
    VkCommandBuffer fresh = submission.own[submission.own_used++];
    connection_.begin(fresh, VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT);
    submission.commands.push_back(fresh);
    recording_ = fresh;
  }
  return recording_;
}

void Timeline::end_recording() {
  if (VkCommandBuffer finished = std::exchange(recording_, nullptr)) {
    check(connection_.api().vkEndCommandBuffer(finished), "record copies");
  }
}

void Timeline::add(VkCommandBuffer recorded) {
  attempt([this] { end_recording(); });
  open().commands.push_back(recorded);
  open().has_recorded_work = true;
}

void Timeline::keep(std::shared_ptr<gpu::Buffer> buffer) {
  open().buffers.push_back(std::move(buffer));
}

void Timeline::send(const Semaphores& signals) {
  attempt([&] { submit(signals); });
  throw_if_failed();
}

void Timeline::submit(const Semaphores& signals) {
  end_recording();
  const Submission& submission = open();
  connection_.submit(std::exchange(waits_, {}), submission.commands, signals,
                     submission.fence.get());
  running_.splice(running_.end(), open_);
}

void Timeline::wait_for(VkFence fence) const {
  const Api& api = connection_.api();
  VkDevice device = connection_.device();
  VkResult status = VK_NOT_READY;
  // A software device needs the core that would poll.
  if (!connection_.adapter().is_software()) {
    const auto deadline = std::chrono::steady_clock::now() + kPollingTime;
    while (status == VK_NOT_READY && std::chrono::steady_clock::now() < deadline) {
      status = api.vkGetFenceStatus(device, fence);
    }
  }
  // Unless the device is lost, the work goes on after a wait that fails, and still needs its
  // memory.
  for (int failures = 0;
       status != VK_SUCCESS && status != VK_ERROR_DEVICE_LOST && failures < kMostFailedWaits;) {
    status = api.vkWaitForFences(device, 1, &fence, VK_TRUE, UINT64_MAX);
    failures += status < VK_SUCCESS ? 1 : 0;
  }
  connection_.check_work(status, "finish the work");
}

void Timeline::retire_oldest() {
  Submission& oldest = running_.front();
  oldest.own_used = 0;
  oldest.commands.clear();
  oldest.has_recorded_work = false;
  oldest.buffers.clear();
  spare_.splice(spare_.begin(), running_, running_.begin());
  ++completed_;
}

bool Timeline::has_completed(tenon_fence fence) {
  const auto is_signalled = [this](const Submission& submission) {
    return connection_.api().vkGetFenceStatus(connection_.device(), submission.fence.get()) ==
           VK_SUCCESS;
  };
  while (completed_ < fence && !running_.empty() && is_signalled(running_.front())) {
    retire_oldest();
  }
  return completed_ >= fence;
}

void Timeline::wait(tenon_fence fence) {
  if (fence > last_sent() && has_unsent_work()) {
    attempt([this] { submit({}); });
  }
  while (completed_ < fence && !running_.empty()) {
    wait_for(running_.front().fence.get());
    retire_oldest();
  }
  throw_if_failed();
}

}  // namespace tenon::vulkan

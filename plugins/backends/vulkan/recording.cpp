#include "vulkan/recording.hpp"

#include <set>

#include "gpu/hazards.hpp"
#include "gpu/timestamps.hpp"
#include "vulkan/buffer.hpp"
#include "vulkan/pipeline.hpp"

namespace tenon::vulkan {

Recording::Recording(const Connection& connection, gpu::Queue& queue,
                     std::span<const gpu::Dispatch> dispatches, bool timed)
    : connection_(connection), queue_(queue), dispatches_(dispatches.begin(), dispatches.end()) {
  create_pools(timed);
  remember_buffers();
  sets_.reserve(dispatches.size());
  for (const gpu::Dispatch& dispatch : dispatches) {
    sets_.push_back(bind_buffers(dispatch));
  }
  record_pieces(0);
}

Recording::~Recording() {
  try {
    queue_.wait(last_use);
  } catch (const std::exception&) {
    // The device is lost, so it runs nothing.
  }
}

void Recording::create_pools(bool timed) {
  const Api& api = connection_.api();
  commands_ = connection_.create_command_pool();
  if (dispatches_.empty()) {
    return;
  }
  const auto count = static_cast<uint32_t>(dispatches_.size());
  VkDescriptorPoolSize size{VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 0};
  for (const gpu::Dispatch& dispatch : dispatches_) {
    size.descriptorCount += dispatch.buffers.size();
  }
  descriptors_ = connection_.create(api.vkCreateDescriptorPool, api.vkDestroyDescriptorPool,
                                    {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                     .maxSets = count,
                                     .poolSizeCount = 1,
                                     .pPoolSizes = &size},
                                    "create a descriptor pool");
  if (timed && connection_.adapter().has_timestamps) {
    timestamp_count_ = count + 1;
    timestamps_ = connection_.create(api.vkCreateQueryPool, api.vkDestroyQueryPool,
                                     {.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                      .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                      .queryCount = timestamp_count_},
                                     "create timestamps");
  }
}

void Recording::remember_buffers() {
  std::set<const gpu::Buffer*> seen;
  for (const gpu::Dispatch& dispatch : dispatches_) {
    for (const gpu::Access& access : dispatch.buffers) {
      if (seen.insert(access.region.buffer).second) {
        buffers_.push_back(access.region.buffer->weak_from_this());
      }
    }
  }
}

const std::vector<VkCommandBuffer>& Recording::pieces(bool still_running) {
  if (still_running && !is_reentrant_) {
    record_pieces(VK_COMMAND_BUFFER_USAGE_SIMULTANEOUS_USE_BIT);
    is_reentrant_ = true;
  }
  return pieces_;
}

void Recording::record_pieces(VkCommandBufferUsageFlags usage) {
  std::vector<VkCommandBuffer> pieces;
  for (const auto piece : gpu::cut_into_submissions(dispatches_, connection_.adapter().limits)) {
    const size_t begin = piece.data() - dispatches_.data();
    pieces.push_back(record_piece(begin, begin + piece.size(), usage));
  }
  pieces_ = std::move(pieces);
}

VkCommandBuffer Recording::record_piece(size_t begin, size_t end,
                                        VkCommandBufferUsageFlags usage) const {
  constexpr VkPipelineStageFlagBits kKernels = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
  const Api& api = connection_.api();
  VkCommandBuffer commands = connection_.allocate_commands(commands_.get());
  connection_.begin(commands, usage);
  if (timestamps_ && begin == 0) {
    api.vkCmdResetQueryPool(commands, timestamps_.get(), 0, timestamp_count_);
    api.vkCmdWriteTimestamp(commands, kKernels, timestamps_.get(), 0);
  }
  gpu::HazardTracker hazards;
  for (size_t index = begin; index < end; ++index) {
    if (timestamps_ || hazards.needs_barrier(dispatches_[index])) {
      connection_.barrier(commands, kKernels, kKernels);
    }
    record_dispatch(commands, index);
    if (timestamps_) {
      api.vkCmdWriteTimestamp(commands, kKernels, timestamps_.get(), index + 1);
    }
  }
  check(api.vkEndCommandBuffer(commands), "record commands");
  return commands;
}

VkDescriptorSet Recording::bind_buffers(const gpu::Dispatch& dispatch) const {
  const Api& api = connection_.api();
  VkDescriptorSetLayout set_layout = static_cast<const Pipeline&>(*dispatch.pipeline).set_layout();
  const VkDescriptorSetAllocateInfo allocation{
      .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
      .descriptorPool = descriptors_.get(),
      .descriptorSetCount = 1,
      .pSetLayouts = &set_layout};
  VkDescriptorSet set = nullptr;
  check(api.vkAllocateDescriptorSets(connection_.device(), &allocation, &set), "bind buffers");

  std::vector<VkDescriptorBufferInfo> regions;
  regions.reserve(dispatch.buffers.size());
  for (const auto& [region, written] : dispatch.buffers) {
    const tenon_vulkan_buffer& whole = range_of(*region.buffer);
    regions.push_back({whole.buffer, whole.offset + region.offset, region.bytes});
  }
  // One write runs on through consecutive bindings.
  const VkWriteDescriptorSet write{.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                   .dstSet = set,
                                   .descriptorCount = static_cast<uint32_t>(regions.size()),
                                   .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                   .pBufferInfo = regions.data()};
  api.vkUpdateDescriptorSets(connection_.device(), 1, &write, 0, nullptr);
  return set;
}

void Recording::record_dispatch(VkCommandBuffer commands, size_t index) const {
  const Api& api = connection_.api();
  const gpu::Dispatch& dispatch = dispatches_[index];
  const auto& pipeline = static_cast<const Pipeline&>(*dispatch.pipeline);
  api.vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline.handle());
  api.vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline.layout(), 0, 1,
                              &sets_[index], 0, nullptr);
  if (const std::span constants(dispatch.push_constants); !constants.empty()) {
    api.vkCmdPushConstants(commands, pipeline.layout(), VK_SHADER_STAGE_COMPUTE_BIT, 0,
                           constants.size_bytes(), constants.data());
  }
  api.vkCmdDispatch(commands, dispatch.groups[0], dispatch.groups[1], dispatch.groups[2]);
}

std::vector<gpu::Interval> Recording::timings() const {
  if (!timestamps_) {
    return {};
  }
  std::vector<uint64_t> ticks(timestamp_count_);
  check(connection_.api().vkGetQueryPoolResults(connection_.device(), timestamps_.get(), 0,
                                                timestamp_count_, std::span(ticks).size_bytes(),
                                                ticks.data(), sizeof(uint64_t),
                                                VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
        "read timestamps");
  return gpu::intervals_between(ticks, connection_.adapter().properties.limits.timestampPeriod);
}

}  // namespace tenon::vulkan

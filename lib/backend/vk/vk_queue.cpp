#include "backend/vk/vk_queue.hpp"

#include <algorithm>
#include <utility>

namespace tensorop {
namespace {

constexpr std::uint32_t pool_descriptors = 4096;
constexpr std::int64_t uniform_block_bytes = 1 << 16;

void record_barrier(VkCommandBuffer commands, VkPipelineStageFlags from, VkAccessFlags written,
                    VkPipelineStageFlags to, VkAccessFlags used) {
  const VkMemoryBarrier barrier{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, written, used};
  vkCmdPipelineBarrier(commands, from, to, 0, 1, &barrier, 0, nullptr, 0, nullptr);
}

// Twice as slow as one between shaders, so it only ends a command buffer, after which a copy or the host may
// look.
void record_full_barrier(VkCommandBuffer commands) {
  constexpr VkPipelineStageFlags stages =
      VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT;
  constexpr VkAccessFlags writes = VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;
  record_barrier(commands, stages, writes, stages | VK_PIPELINE_STAGE_HOST_BIT,
                 writes | VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_TRANSFER_READ_BIT | VK_ACCESS_HOST_READ_BIT);
}

}  // namespace

VulkanQueue::VulkanQueue(std::shared_ptr<const VulkanHardware> hardware, bool robust)
    : hardware_(std::move(hardware)),
      device_(hardware_->create_device(robust), [](VkDevice device) { vkDestroyDevice(device, nullptr); }),
      command_pool_(device(), vkCreateCommandPool, vkDestroyCommandPool,
                    VkCommandPoolCreateInfo{.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                            .flags = VK_COMMAND_POOL_CREATE_TRANSIENT_BIT,
                                            .queueFamilyIndex = hardware_->queue_family},
                    "starting"),
      timestamps_(device(), vkCreateQueryPool, vkDestroyQueryPool,
                  VkQueryPoolCreateInfo{.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                        .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                        .queryCount = 2},
                  "starting") {
  vkGetDeviceQueue(device(), hardware_->queue_family, 0, &queue_);
}

VkCommandBuffer VulkanQueue::recording() {
  if (is_recording_) return commands_[used_commands_ - 1];
  if (used_commands_ == commands_.size()) {
    const VkCommandBufferAllocateInfo info{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                           .commandPool = command_pool_.get(),
                                           .level = VK_COMMAND_BUFFER_LEVEL_PRIMARY,
                                           .commandBufferCount = 1};
    VkCommandBuffer another = VK_NULL_HANDLE;
    check_vk(vkAllocateCommandBuffers(device(), &info, &another), "recording commands");
    commands_.push_back(another);
  }
  const VkCommandBufferBeginInfo begin{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
                                       .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
  check_vk(vkBeginCommandBuffer(commands_[used_commands_], &begin), "recording commands");
  is_recording_ = true;
  return commands_[used_commands_++];
}

void VulkanQueue::order_after_dispatch() {
  if (!std::exchange(follows_dispatch_, false)) return;
  record_barrier(recording(), VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_ACCESS_SHADER_WRITE_BIT,
                 VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
                 VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT);
}

VkCommandBuffer VulkanQueue::for_dispatch() {
  order_after_dispatch();
  follows_dispatch_ = true;
  return recording();
}

void VulkanQueue::copy(VkBuffer source, std::int64_t from, VkBuffer target, std::int64_t to,
                       std::int64_t size) {
  wait();
  const VkBufferCopy region{static_cast<VkDeviceSize>(from), static_cast<VkDeviceSize>(to),
                            static_cast<VkDeviceSize>(size)};
  vkCmdCopyBuffer(recording(), source, target, 1, &region);
  wait();
}

VkDescriptorSet VulkanQueue::new_descriptor_set(VkDescriptorSetLayout layout, std::uint32_t buffers) {
  const std::size_t count = buffers + 1;
  if (used_descriptors_ % pool_descriptors + count > pool_descriptors)
    used_descriptors_ += pool_descriptors - used_descriptors_ % pool_descriptors;
  const std::size_t pool = std::exchange(used_descriptors_, used_descriptors_ + count) / pool_descriptors;
  if (pool == descriptor_pools_.size()) {
    const std::array<VkDescriptorPoolSize, 2> sizes{{{VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, pool_descriptors},
                                                     {VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, pool_descriptors}}};
    descriptor_pools_.emplace_back(
        device(), vkCreateDescriptorPool, vkDestroyDescriptorPool,
        VkDescriptorPoolCreateInfo{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                   .maxSets = pool_descriptors,
                                   .poolSizeCount = sizes.size(),
                                   .pPoolSizes = sizes.data()},
        "binding buffers");
  }
  const VkDescriptorSetAllocateInfo info{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                         .descriptorPool = descriptor_pools_[pool].get(),
                                         .descriptorSetCount = 1,
                                         .pSetLayouts = &layout};
  VkDescriptorSet set = VK_NULL_HANDLE;
  check_vk(vkAllocateDescriptorSets(device(), &info, &set), "binding buffers");
  return set;
}

VkDescriptorBufferInfo VulkanQueue::as_uniforms(std::span<const std::byte> data) {
  // The most alignment that a device may ask for.
  constexpr std::int64_t alignment = 256;
  const std::int64_t size = (std::ssize(data) + alignment - 1) / alignment * alignment;
  if (used_uniform_bytes_ % uniform_block_bytes + size > uniform_block_bytes)
    used_uniform_bytes_ += uniform_block_bytes - used_uniform_bytes_ % uniform_block_bytes;
  const std::int64_t place = std::exchange(used_uniform_bytes_, used_uniform_bytes_ + size);
  if (place / uniform_block_bytes == std::ssize(uniforms_))
    uniforms_.emplace_back(*hardware_, device(), uniform_block_bytes, VulkanMemory::Use::arguments);
  const VulkanMemory& block = uniforms_[place / uniform_block_bytes];
  std::ranges::copy(data, block.bytes().begin() + place % uniform_block_bytes);
  return {block.buffer(), static_cast<VkDeviceSize>(place % uniform_block_bytes), data.size()};
}

void VulkanQueue::release(std::shared_ptr<const VulkanMemory> memory) {
  if (used_commands_ > 0) released_.push_back(std::move(memory));
}

void VulkanQueue::start_timer() {
  // Fewer bits wrap within seconds.
  is_timing_ = hardware_->timestamp_bits >= 36;
  if (!is_timing_) return;
  order_after_dispatch();
  vkCmdResetQueryPool(recording(), timestamps_.get(), 0, 2);
  vkCmdWriteTimestamp(recording(), VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, timestamps_.get(), 0);
}

std::optional<double> VulkanQueue::stop_timer() {
  const bool was_timing = std::exchange(is_timing_, false);
  if (was_timing)
    vkCmdWriteTimestamp(recording(), VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, timestamps_.get(), 1);
  wait();
  if (!was_timing) return std::nullopt;
  std::array<std::uint64_t, 2> ticks{};
  check_vk(vkGetQueryPoolResults(device(), timestamps_.get(), 0, 2, sizeof ticks, ticks.data(),
                                 sizeof ticks[0], VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
           "reading its timer");
  const std::uint64_t passed = (ticks[1] - ticks[0]) & (UINT64_MAX >> (64 - hardware_->timestamp_bits));
  return static_cast<double>(passed) * hardware_->properties.limits.timestampPeriod * 1e-9;
}

void VulkanQueue::submit() {
  if (!std::exchange(is_recording_, false)) return;
  VkCommandBuffer commands = commands_[used_commands_ - 1];
  record_full_barrier(commands);
  follows_dispatch_ = false;
  check_vk(vkEndCommandBuffer(commands), "recording commands");
  const VkSubmitInfo info{
      .sType = VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &commands};
  check_vk(vkQueueSubmit(queue_, 1, &info, VK_NULL_HANDLE), "submitting commands");
}

void VulkanQueue::wait() {
  if (used_commands_ == 0) return;
  submit();
  check_vk(vkQueueWaitIdle(queue_), "running a kernel");
  check_vk(vkResetCommandPool(device(), command_pool_.get(), 0), "recording commands");
  for (std::size_t pool = 0; pool * pool_descriptors < used_descriptors_; ++pool)
    vkResetDescriptorPool(device(), descriptor_pools_[pool].get(), 0);
  used_commands_ = used_descriptors_ = 0;
  used_uniform_bytes_ = 0;
  released_.clear();
}

}  // namespace tensorop

#pragma once

#include <optional>

#include "backend/vk/vk_memory.hpp"

namespace tensorop {

/// A logical device with its one queue. Commands gather in a command buffer until they are submitted, and
/// each comes after all before it.
class VulkanQueue {
 public:
  VulkanQueue(std::shared_ptr<const VulkanHardware> hardware, bool robust);
  VulkanQueue(const VulkanQueue&) = delete;
  VulkanQueue& operator=(const VulkanQueue&) = delete;
  ~VulkanQueue() { vkDeviceWaitIdle(device()); }

  [[nodiscard]] const VulkanHardware& hardware() const { return *hardware_; }
  [[nodiscard]] VkDevice device() const { return device_.get(); }

  /// Where to record one dispatch.
  VkCommandBuffer for_dispatch();
  void copy(VkBuffer source, std::int64_t from, VkBuffer target, std::int64_t to, std::int64_t size);
  /// These two last until the next wait.
  VkDescriptorSet new_descriptor_set(VkDescriptorSetLayout layout, std::uint32_t buffers);
  VkDescriptorBufferInfo as_uniforms(std::span<const std::byte> data);
  /// Keeps memory that commands may still use.
  void release(std::shared_ptr<const VulkanMemory> memory);

  void start_timer();
  /// Waits, and gives the seconds since start_timer if the device has a clock.
  std::optional<double> stop_timer();
  void submit();
  void wait();

 private:
  VkCommandBuffer recording();
  void order_after_dispatch();

  std::shared_ptr<const VulkanHardware> hardware_;
  std::shared_ptr<VkDevice_T> device_;
  VkQueue queue_ = VK_NULL_HANDLE;
  VulkanObject<VkCommandPool> command_pool_;
  VulkanObject<VkQueryPool> timestamps_;
  std::vector<VkCommandBuffer> commands_;
  std::vector<VulkanObject<VkDescriptorPool>> descriptor_pools_;
  std::vector<VulkanMemory> uniforms_;
  std::vector<std::shared_ptr<const VulkanMemory>> released_;
  bool is_recording_ = false;
  bool is_timing_ = false;
  bool follows_dispatch_ = false;
  // Since the last wait.
  std::size_t used_commands_ = 0;
  std::size_t used_descriptors_ = 0;
  std::int64_t used_uniform_bytes_ = 0;
};

}  // namespace tensorop

#pragma once

#include "backend/device.hpp"
#include "backend/vk/vk_queue.hpp"

namespace tensorop {

/// Moves data between the host and a device's memory.
class VulkanTransfers {
 public:
  explicit VulkanTransfers(VulkanQueue& queue) : queue_(queue) {}

  [[nodiscard]] VulkanQueue& queue() const { return queue_; }
  /// Memory that needs no further copy on its way.
  std::span<std::byte> lend_staging(std::int64_t size);
  void write(VkBuffer buffer, std::int64_t offset, std::span<const std::byte> data);
  void read(VkBuffer buffer, std::int64_t offset, std::span<std::byte> data);

  TransferCounts counts;

 private:
  const VulkanMemory& at_least(std::optional<VulkanMemory>& staging, std::int64_t size) const;
  [[nodiscard]] std::optional<VkDescriptorBufferInfo> lent_place(std::span<const std::byte> data) const;

  VulkanQueue& queue_;
  std::optional<VulkanMemory> own_;
  std::optional<VulkanMemory> lent_;
};

class VulkanBuffer final : public Buffer {
 public:
  VulkanBuffer(VulkanTransfers& transfers, std::shared_ptr<const VulkanMemory> memory, Range bytes)
      : transfers_(transfers), memory_(std::move(memory)), bytes_(bytes) {}
  VulkanBuffer(const VulkanBuffer&) = delete;
  VulkanBuffer& operator=(const VulkanBuffer&) = delete;
  ~VulkanBuffer() override { transfers_.queue().release(std::move(memory_)); }

  void write(std::int64_t offset, std::span<const std::byte> data) override;
  void read(std::int64_t offset, std::span<std::byte> data) override;
  void map(std::int64_t size, Access access, const std::function<void(std::span<std::byte>)>& use) override;
  void copy_from(const Buffer& source, std::int64_t size) override;
  std::unique_ptr<Buffer> view(std::int64_t offset, std::int64_t size) override;

  /// Its first `size` bytes, or as many as can be bound.
  [[nodiscard]] VkDescriptorBufferInfo binding(std::int64_t size) const;
  [[nodiscard]] std::int64_t size() const { return bytes_.count; }
  /// Up to the end of the buffer that it is a view of.
  [[nodiscard]] std::int64_t room() const { return memory_->size() - bytes_.first; }

 private:
  VulkanTransfers& transfers_;
  std::shared_ptr<const VulkanMemory> memory_;
  Range bytes_;
};

}  // namespace tensorop

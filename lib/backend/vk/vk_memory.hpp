#pragma once

#include <span>

#include "backend/vk/vk_hardware.hpp"
#include "backend/vk/vk_owned.hpp"

namespace tensorop {

/// A buffer with an allocation of its own.
class VulkanMemory {
 public:
  enum class Use {
    tensors,    ///< On the device. It is mapped only where that is the host's memory too.
    staging,    ///< On the host, with its cache.
    arguments,  ///< Written by the host, and read by shaders.
  };

  VulkanMemory(const VulkanHardware& hardware, VkDevice device, std::int64_t size, Use use);

  [[nodiscard]] VkBuffer buffer() const { return buffer_.get(); }
  [[nodiscard]] std::int64_t size() const { return size_; }
  /// Empty unless it is mapped.
  [[nodiscard]] std::span<std::byte> bytes() const { return bytes_; }

 private:
  VulkanObject<VkDeviceMemory> allocation_;
  VulkanObject<VkBuffer> buffer_;
  std::int64_t size_;
  std::span<std::byte> bytes_;
};

/// Whether its tensors are mapped.
bool has_host_memory(const VulkanHardware& hardware);

}  // namespace tensorop

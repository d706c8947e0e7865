#include "backend/vk/vk_memory.hpp"

#include <optional>

#include "tensor/error.hpp"
#include "tensor/text.hpp"

namespace tensorop {
namespace {

constexpr VkMemoryPropertyFlags on_device = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
constexpr VkMemoryPropertyFlags mappable =
    VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
constexpr VkMemoryPropertyFlags cached_on_host = mappable | VK_MEMORY_PROPERTY_HOST_CACHED_BIT;

// A driver lists the types with fewer properties first.
std::optional<std::uint32_t> memory_type(const VulkanHardware& hardware, std::uint32_t allowed,
                                         VkMemoryPropertyFlags wanted) {
  for (std::uint32_t type = 0; type < hardware.memory.memoryTypeCount; ++type) {
    if ((allowed >> type & 1U) != 0 && (hardware.memory.memoryTypes[type].propertyFlags & wanted) == wanted)
      return type;
  }
  return std::nullopt;
}

}  // namespace

bool has_host_memory(const VulkanHardware& hardware) {
  return hardware.properties.deviceType != VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU &&
         memory_type(hardware, ~0U, on_device | cached_on_host);
}

VulkanMemory::VulkanMemory(const VulkanHardware& hardware, VkDevice device, std::int64_t size, Use use)
    : size_(size) {
  const std::string doing = "allocating " + format_bytes(size);
  VkBufferUsageFlags usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
  if (use == Use::tensors) usage |= VK_BUFFER_USAGE_STORAGE_BUFFER_BIT;
  if (use == Use::arguments) usage = VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT;
  buffer_ = {device, vkCreateBuffer, vkDestroyBuffer,
             VkBufferCreateInfo{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                .size = static_cast<VkDeviceSize>(size),
                                .usage = usage},
             doing};
  VkMemoryRequirements needs{};
  vkGetBufferMemoryRequirements(device, buffer(), &needs);

  const bool is_mapped = use != Use::tensors || has_host_memory(hardware);
  const VkMemoryPropertyFlags best = use == Use::staging     ? cached_on_host
                                     : use == Use::arguments ? on_device | mappable
                                     : is_mapped             ? on_device | cached_on_host
                                                             : on_device;
  // Vulkan promises these two for any buffer.
  const std::uint32_t plain =
      memory_type(hardware, needs.memoryTypeBits, is_mapped ? mappable : on_device).value();
  allocation_ = {device, vkAllocateMemory, vkFreeMemory,
                 VkMemoryAllocateInfo{
                     .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                     .allocationSize = needs.size,
                     .memoryTypeIndex = memory_type(hardware, needs.memoryTypeBits, best).value_or(plain)},
                 doing};
  check_vk(vkBindBufferMemory(device, buffer(), allocation_.get(), 0), doing);
  if (!is_mapped) return;
  void* start = nullptr;
  check_vk(vkMapMemory(device, allocation_.get(), 0, VK_WHOLE_SIZE, 0, &start), doing);
  bytes_ = {static_cast<std::byte*>(start), static_cast<std::size_t>(size)};
}

}  // namespace tensorop

#include "backend/vk/vk_discovery.hpp"

#include <algorithm>

#include "backend/gpu_kinds.hpp"
#include "backend/llvmpipe.hpp"
#include "backend/vk/vk_device.hpp"
#include "backend/vk/vk_matrices.hpp"
#include "backend/vk/vk_memory.hpp"

namespace tensorop {
namespace {

std::int64_t largest_heap(const VulkanHardware& hardware) {
  VkDeviceSize largest = 0;
  for (const VkMemoryHeap& heap : std::span(hardware.memory.memoryHeaps, hardware.memory.memoryHeapCount)) {
    if ((heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT) != 0) largest = std::max(largest, heap.size);
  }
  return static_cast<std::int64_t>(largest);
}

Features vulkan_features(const VulkanHardware& hardware) {
  const VkPhysicalDeviceLimits& limits = hardware.properties.limits;
  const bool gpu = hardware.properties.deviceType != VK_PHYSICAL_DEVICE_TYPE_CPU;
  const bool shuffles = (hardware.subgroups.supportedStages & VK_SHADER_STAGE_COMPUTE_BIT) != 0 &&
                        (hardware.subgroups.supportedOperations & VK_SUBGROUP_FEATURE_SHUFFLE_BIT) != 0;
  return {
      .max_buffer_bytes = static_cast<std::int64_t>(
                              std::min<VkDeviceSize>(limits.maxStorageBufferRange, hardware.max_allocation)) /
                          vector_bytes * vector_bytes,
      // A software device's heap is a number that it does not keep to.
      .memory_bytes = gpu ? largest_heap(hardware) : 0,
      .max_group_size = static_cast<int>(
          std::min({limits.maxComputeWorkGroupSize[0], limits.maxComputeWorkGroupInvocations, 1024U})),
      .local_memory_bytes =
          static_cast<int>(std::min<std::uint32_t>(limits.maxComputeSharedMemorySize, INT32_MAX)),
      .max_buffers = static_cast<int>(std::min(limits.maxPerStageDescriptorStorageBuffers, 16U)),
      .narrow_stores = hardware.has(Capability::storage8) && hardware.has(Capability::storage16),
      .gpu = gpu,
      .subgroup_size = shuffles ? static_cast<int>(hardware.subgroups.subgroupSize) : 0,
      .api = Api::vk,
  };
}

}  // namespace

Discovery discover_vk(const ProgramStore& store) {
  keep_llvmpipe_off_avx512();
  Discovery found{{}, "the installed Vulkan drivers found no device"};
  std::vector<std::shared_ptr<const VulkanHardware>> all;
  // One broken device must not hide the others.
  const auto attempt = [&](const auto& step) {
    try {
      step();
    } catch (const Error& error) {
      found.why_none = error.what();
    }
  };
  attempt([&] {
    const auto instance = std::make_shared<const VulkanInstance>();
    for (VkPhysicalDevice physical : vk_list(VkPhysicalDevice(), vkEnumeratePhysicalDevices, instance->get()))
      attempt([&] { all.push_back(std::make_shared<const VulkanHardware>(instance, physical)); });
  });
  std::ranges::stable_partition(all, [](const auto& one) {
    return one->properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU;
  });
  for (const auto& hardware : all) {
    DeviceInfo info{.id = fmt::format("vk:{}", found.devices.size()),
                    .api = Api::vk,
                    .name = hardware->properties.deviceName,
                    .driver = hardware->driver,
                    .features = vulkan_features(*hardware),
                    .shares_host_memory = has_host_memory(*hardware)};
    set_features_by_kind(info);
    find_matrices(*hardware, info);
    found.devices.push_back(make_vulkan_device(hardware, std::move(info), store));
  }
  found.why_none = all.empty() ? found.why_none + " (mesa-vulkan-drivers gives a software device)" : "";
  return found;
}

}  // namespace tensorop

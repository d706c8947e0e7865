#pragma once

#include <volk.h>

#include <cstdint>
#include <string_view>
#include <vector>

namespace tensorop {

/// Throws `system_failure` unless the call succeeded.
void check_vk(VkResult result, std::string_view doing);

/// What one of Vulkan's functions lists, when it is called for the count and then for the elements.
template <typename Element, typename Function, typename... First>
std::vector<Element> vk_list(Element blank, Function function, First... first) {
  std::uint32_t count = 0;
  function(first..., &count, nullptr);
  std::vector<Element> elements(count, blank);
  function(first..., &count, elements.data());
  elements.resize(count);
  return elements;
}

/// The loader with its drivers. It outlives their devices.
class VulkanInstance {
 public:
  /// Throws `unsupported` where there is no loader, or no driver for Vulkan 1.1.
  VulkanInstance();
  VulkanInstance(const VulkanInstance&) = delete;
  VulkanInstance& operator=(const VulkanInstance&) = delete;
  ~VulkanInstance() { vkDestroyInstance(instance_, nullptr); }

  [[nodiscard]] VkInstance get() const { return instance_; }
  /// The newest version that its devices may be used at.
  [[nodiscard]] std::uint32_t version() const { return version_; }

 private:
  VkInstance instance_ = VK_NULL_HANDLE;
  std::uint32_t version_ = VK_API_VERSION_1_3;
};

}  // namespace tensorop

#include "backend/vk/vk_instance.hpp"

#include <algorithm>
#include <cstdlib>

#include "tensor/error.hpp"

namespace tensorop {

void check_vk(VkResult result, std::string_view doing) {
  if (result == VK_SUCCESS) return;
  const bool is_full = result == VK_ERROR_OUT_OF_DEVICE_MEMORY || result == VK_ERROR_OUT_OF_HOST_MEMORY;
  throw system_failure("the Vulkan driver failed while {}, with error {}{}", doing, static_cast<int>(result),
                       is_full                          ? " (out of memory)"
                       : result == VK_ERROR_DEVICE_LOST ? " (the device was lost: it was reset)"
                                                        : "");
}

VulkanInstance::VulkanInstance() {
  // Mesa would print a warning for lavapipe, and ask a display server which GPU it prefers.
  setenv("MESA_VK_IGNORE_CONFORMANCE_WARNING", "1", 0);
  if (std::getenv("MESA_VK_DEVICE_SELECT") == nullptr) setenv("NODEVICE_SELECT", "1", 0);
  if (volkInitialize() != VK_SUCCESS)
    throw unsupported("libvulkan.so.1 cannot be loaded (its package is libvulkan1)");
  version_ = std::min(version_, volkGetInstanceVersion());
  if (version_ < VK_API_VERSION_1_1) throw unsupported("the loader has Vulkan 1.0, and 1.1 is needed");
  const VkApplicationInfo application{
      .sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .pApplicationName = "tensorop", .apiVersion = version_};
  const VkInstanceCreateInfo info{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO,
                                  .pApplicationInfo = &application};
  const VkResult result = vkCreateInstance(&info, nullptr, &instance_);
  if (result == VK_ERROR_INCOMPATIBLE_DRIVER) throw unsupported("no Vulkan driver is installed");
  check_vk(result, "starting");
  volkLoadInstance(instance_);
}

}  // namespace tensorop

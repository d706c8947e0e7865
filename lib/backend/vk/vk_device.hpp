#pragma once

#include "backend/device.hpp"
#include "backend/vk/vk_hardware.hpp"

namespace tensorop {

std::unique_ptr<Device> make_vulkan_device(std::shared_ptr<const VulkanHardware> hardware, DeviceInfo info,
                                           const ProgramStore& store);

}  // namespace tensorop

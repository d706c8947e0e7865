#pragma once

#include "backend/device_info.hpp"
#include "backend/vk/vk_hardware.hpp"

namespace tensorop {

/// Sets the cooperative matrices that both the device and this build's compiler have, and the note on them.
void find_matrices(const VulkanHardware& hardware, DeviceInfo& info);

}  // namespace tensorop

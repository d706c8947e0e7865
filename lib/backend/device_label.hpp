#pragma once

#include <string>

#include "backend/device_info.hpp"

namespace tensorop {

/// "cl:0 NVIDIA H100", with "(not a GPU)" where that is so.
inline std::string device_label(const DeviceInfo& device) {
  return device.id + " " + device.name + (device.gpu() ? "" : " (not a GPU)");
}

}  // namespace tensorop

#pragma once

#include <string>
#include <vector>

#include "backend/device_info.hpp"
#include "tensor/json.hpp"

namespace tensorop {

/// device_json, with the limits and the workarounds.
Json detailed_device_json(const DeviceInfo& device);

/// Lines about the driver, the limits and the workarounds.
std::vector<std::string> device_details(const DeviceInfo& device);

}  // namespace tensorop

#pragma once

#include "backend/device_info.hpp"

namespace tensorop {

/// Sets `few_registers` and `dispatch_work`, which no API reports, from a GPU's name and its driver's. One
/// that is not known counts as the smallest. `cycles` is a second's worth of all compute units, or 0.
void set_features_by_kind(DeviceInfo& device, double cycles = 0);

/// False only if the system has no GPU that any driver could reach.
bool may_have_gpu();

}  // namespace tensorop

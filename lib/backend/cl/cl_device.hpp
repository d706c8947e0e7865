#pragma once

#include "backend/cl/cl_api.hpp"
#include "backend/device.hpp"

namespace tensorop {

std::unique_ptr<Device> make_cl_device(const cl::Device& device, DeviceInfo info, const ProgramStore& store);

}  // namespace tensorop

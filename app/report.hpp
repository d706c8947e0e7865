#pragma once

#include <string>

#include "backend/device_info.hpp"
#include "tensor/json.hpp"
#include "tensor/tensor.hpp"
#include "terminal.hpp"

namespace tensorop {

/// The `device` object of every JSON report.
Json device_json(const DeviceInfo& device);

/// {"dtype": "f32", "shape": [2, 3]}
Json tensor_json(const TensorInfo& info);

void print_json(const Console& console, const Json& report);

/// "cl:0 NVIDIA H100", with "(not a GPU)" where that is so.
std::string device_label(const DeviceInfo& device);

}  // namespace tensorop

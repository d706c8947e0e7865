#pragma once

// The kernels that devices other than the local ones would get.

#include <span>
#include <string>
#include <vector>

#include "harness/selftest/cases.hpp"
#include "plan/plan.hpp"
#include "runtime/devices.hpp"

namespace tensorop {

/// Devices to plan for, with no driver behind them.
DeviceInfo model_cl_gpu();
DeviceInfo model_cl_tensor_cores();
DeviceInfo model_cl_hopper();
DeviceInfo model_cl_processor();
DeviceInfo model_gles_gpu();
/// With the cooperative matrices that every glslang knows.
DeviceInfo model_vulkan_gpu();
DeviceInfo model_least_gles();

/// A call, and one of its `tuning_candidates` on a device.
struct Variant {
  std::string name;
  DeviceInfo device;
  Operation operation;
  std::vector<Tensor> inputs;
  std::string candidate;

  [[nodiscard]] Plan plan() const;
};

/// What `selftest` runs on the device.
std::vector<Variant> selftest_variants(const DeviceInfo& device);

/// Each self-test case on the first device that takes it, and then as many more candidates as it takes for
/// every kernel to have had each value of each of its settings.
std::vector<Variant> setting_variants(std::span<const DeviceInfo> devices);

/// Each operator's example in each type that the device computes with. These hold every formula.
std::vector<Variant> example_variants(const DeviceInfo& device);

/// Each activation in the epilogue of one of the device's kernels whose names contain `kernels`.
std::vector<Variant> activation_variants(const DeviceInfo& device, std::string_view kernels);

}  // namespace tensorop

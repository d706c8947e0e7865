#include "backend/vk/vk_matrices.hpp"

#include <fmt/core.h>

#include "backend/vk/spirv.hpp"

namespace tensorop {
namespace {

// Debian 12's headers lack this structure of Khronos's extension.
struct KhronosMatrixProperties {
  VkStructureType type;
  void* next;
  std::uint32_t m, n, k;
  VkComponentTypeNV a, b, c, result;
  VkBool32 saturates;
  VkScopeNV scope = VK_SCOPE_DEVICE_NV;
};

std::vector<VkCooperativeMatrixPropertiesNV> khronos_matrices(const VulkanHardware& hardware) {
  constexpr int structure = 1000506001;
  using List = VkResult (*)(VkPhysicalDevice, std::uint32_t*, KhronosMatrixProperties*);
  const auto list = reinterpret_cast<List>(
      vkGetInstanceProcAddr(hardware.instance().get(), "vkGetPhysicalDeviceCooperativeMatrixPropertiesKHR"));
  std::vector<VkCooperativeMatrixPropertiesNV> all;
  if (list == nullptr) return all;
  for (const auto& one :
       vk_list(KhronosMatrixProperties{static_cast<VkStructureType>(structure)}, list, hardware.get()))
    all.push_back({one.type, nullptr, one.m, one.n, one.k, one.a, one.b, one.c, one.result, one.scope});
  return all;
}

// The kernels' tiles are multiples of 16, and their chunks have 8 elements.
CooperativeMatrices largest_shape(const std::vector<VkCooperativeMatrixPropertiesNV>& listed, bool nvidia) {
  const auto suits = [](std::uint32_t extent) { return extent == 8 || extent == 16; };
  CooperativeMatrices best;
  for (const VkCooperativeMatrixPropertiesNV& one : listed) {
    const CooperativeMatrices shape{static_cast<int>(one.MSize), static_cast<int>(one.NSize),
                                    static_cast<int>(one.KSize), nvidia};
    if (one.AType == VK_COMPONENT_TYPE_FLOAT16_NV && one.BType == one.AType &&
        one.CType == VK_COMPONENT_TYPE_FLOAT32_NV && one.DType == one.CType &&
        one.scope == VK_SCOPE_SUBGROUP_NV && suits(one.MSize) && suits(one.NSize) && suits(one.KSize) &&
        shape.m * shape.n * shape.k > best.m * best.n * best.k)
      best = shape;
  }
  return best;
}

}  // namespace

void find_matrices(const VulkanHardware& hardware, DeviceInfo& info) {
  CooperativeMatrices& shape = info.features.matrices;
  const bool can = hardware.has(Capability::float16) && hardware.has(Capability::memory_model) &&
                   info.features.subgroup_size > 0;
  if (can && hardware.has(Capability::matrices) && glsl_compiler_has_matrices())
    shape = largest_shape(khronos_matrices(hardware), false);
  if (can && shape.m == 0 && hardware.has(Capability::nvidia_matrices)) {
    const VkCooperativeMatrixPropertiesNV blank{.sType = VK_STRUCTURE_TYPE_COOPERATIVE_MATRIX_PROPERTIES_NV,
                                                .scope = VK_SCOPE_DEVICE_NV};
    shape =
        largest_shape(vk_list(blank, vkGetPhysicalDeviceCooperativeMatrixPropertiesNV, hardware.get()), true);
  }
  info.matrices_note = shape.m == 0 ? "none"
                                    : fmt::format("{}x{}x{} of f16, through {} extension", shape.m, shape.n,
                                                  shape.k, shape.nvidia ? "NVIDIA's first" : "Khronos's");
  if (!glsl_compiler_has_matrices())
    info.matrices_note +=
        fmt::format("; this build's {} lacks Khronos's extension, which the device {}", glsl_compiler_name(),
                    hardware.has(Capability::matrices) ? "has" : "lacks too");
}

}  // namespace tensorop

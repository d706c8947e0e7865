#include "backend/vk/vk_hardware.hpp"

#include <algorithm>

#include "tensor/error.hpp"

namespace tensorop {
namespace {

struct OptionalFeatures {
  const char* extension;  // Null for those of Vulkan 1.1 itself.
  int structure;
  std::array<Capability, 2> first_flags;
};

constexpr const char* float_controls = "VK_KHR_shader_float_controls";

// By number, since Debian 12's headers lack it.
constexpr int matrix_features = 1000506000;

constexpr auto optional_features = std::to_array<OptionalFeatures>({
    {nullptr, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_16BIT_STORAGE_FEATURES, {Capability::storage16}},
    {"VK_KHR_8bit_storage", VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_8BIT_STORAGE_FEATURES, {Capability::storage8}},
    {"VK_KHR_shader_float16_int8",
     VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_FLOAT16_INT8_FEATURES,
     {Capability::float16, Capability::int8}},
    {"VK_KHR_shader_subgroup_extended_types",
     VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SUBGROUP_EXTENDED_TYPES_FEATURES},
    {"VK_KHR_shader_integer_dot_product",
     VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_INTEGER_DOT_PRODUCT_FEATURES,
     {Capability::dot_product}},
    {"VK_KHR_vulkan_memory_model",
     VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_MEMORY_MODEL_FEATURES,
     {Capability::memory_model}},
    {nullptr,
     VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VARIABLE_POINTERS_FEATURES,
     {Capability::buffer_pointers, Capability::variable_pointers}},
    {"VK_KHR_shader_atomic_int64",
     VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_ATOMIC_INT64_FEATURES,
     {Capability::int64_atomics}},
    {"VK_EXT_shader_atomic_float",
     VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_ATOMIC_FLOAT_FEATURES_EXT,
     {Capability::none, Capability::float_atomics}},
    {"VK_KHR_maintenance4", VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_4_FEATURES},
    {"VK_EXT_scalar_block_layout", VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SCALAR_BLOCK_LAYOUT_FEATURES},
    {"VK_EXT_subgroup_size_control", VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES},
    {"VK_NV_cooperative_matrix",
     VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_NV,
     {Capability::nvidia_matrices}},
    {"VK_KHR_cooperative_matrix", matrix_features, {Capability::matrices}},
});

}  // namespace

std::string_view name_of(Capability capability) {
  switch (capability) {
    case Capability::float16:
      return "f16 arithmetic";
    case Capability::float64:
      return "f64 arithmetic";
    case Capability::int64:
      return "64-bit integers";
    case Capability::int16:
      return "16-bit integers";
    case Capability::int8:
      return "8-bit integers";
    case Capability::storage16:
      return "16-bit storage";
    case Capability::storage8:
      return "8-bit storage";
    case Capability::memory_model:
      return "Vulkan's memory model";
    case Capability::nvidia_matrices:
      return "NVIDIA's cooperative matrices";
    case Capability::dot_product:
      return "integer dot products";
    case Capability::matrices:
      return "cooperative matrices";
    case Capability::buffer_pointers:
    case Capability::variable_pointers:
      return "variable pointers";
    case Capability::int64_atomics:
      return "64-bit atomics";
    case Capability::float_atomics:
      return "atomic additions of floats";
    default:
      return "";
  }
}

bool comes_without_asking(std::uint32_t capability) {
  // Matrices and shaders; subgroups; narrow uniforms and push constants; float controls; the memory model's
  // device scope; the operands of dot products.
  constexpr auto ranges = std::to_array<std::array<std::uint32_t, 2>>(
      {{0, 1}, {61, 68}, {4434, 4435}, {4449, 4450}, {4464, 4468}, {5346, 5346}, {6016, 6018}});
  return std::ranges::any_of(
      ranges, [&](const auto& range) { return capability >= range[0] && capability <= range[1]; });
}

VulkanHardware::VulkanHardware(std::shared_ptr<const VulkanInstance> instance, VkPhysicalDevice physical)
    : instance_(std::move(instance)), physical_(physical) {
  vkGetPhysicalDeviceProperties(physical, &properties);
  version = std::min(properties.apiVersion, instance_->version());
  if (version < VK_API_VERSION_1_1)
    throw unsupported("{} has Vulkan 1.0, and 1.1 is needed", properties.deviceName);
  const auto families =
      vk_list(VkQueueFamilyProperties(), vkGetPhysicalDeviceQueueFamilyProperties, physical);
  const auto family = std::ranges::find_if(
      families, [](const auto& one) { return (one.queueFlags & VK_QUEUE_COMPUTE_BIT) != 0; });
  if (family == families.end())
    throw unsupported("{} has no queue for compute shaders", properties.deviceName);
  queue_family = family - families.begin();
  timestamp_bits = family->timestampValidBits;
  for (const auto& extension :
       vk_list(VkExtensionProperties(), vkEnumerateDeviceExtensionProperties, physical, nullptr))
    listed_.emplace(extension.extensionName);
  read_properties();
  read_features();
}

void VulkanHardware::read_properties() {
  // NOLINTNEXTLINE(bugprone-invalid-enum-default-initialization): the driver fills it in.
  VkPhysicalDeviceDriverProperties named{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES};
  const bool has_name = has_extension("VK_KHR_driver_properties");
  VkPhysicalDeviceMaintenance3Properties sizes{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_MAINTENANCE_3_PROPERTIES,
                                               has_name ? &named : nullptr};
  // NOLINTNEXTLINE(bugprone-invalid-enum-default-initialization): likewise.
  VkPhysicalDeviceFloatControlsProperties floats{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FLOAT_CONTROLS_PROPERTIES,
                                                 &sizes};
  subgroups.pNext = has_extension(float_controls) ? static_cast<void*>(&floats) : &sizes;
  VkPhysicalDeviceProperties2 all{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &subgroups};
  vkGetPhysicalDeviceProperties2(physical_, &all);
  subgroups.pNext = nullptr;
  if (has_extension(float_controls)) extensions_.push_back(float_controls);
  converts_f16_exactly = floats.shaderRoundingModeRTEFloat16 != VK_FALSE &&
                         floats.shaderDenormPreserveFloat16 != VK_FALSE &&
                         floats.shaderSignedZeroInfNanPreserveFloat16 != VK_FALSE &&
                         floats.roundingModeIndependence != VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_NONE &&
                         floats.denormBehaviorIndependence != VK_SHADER_FLOAT_CONTROLS_INDEPENDENCE_NONE;
  max_allocation = sizes.maxMemoryAllocationSize;
  driver = fmt::format("Vulkan {}.{} {}", VK_API_VERSION_MAJOR(properties.apiVersion),
                       VK_API_VERSION_MINOR(properties.apiVersion),
                       has_name ? fmt::format("{} {}", named.driverName, named.driverInfo)
                                : fmt::format("{:#x}", properties.driverVersion));
  vkGetPhysicalDeviceMemoryProperties(physical_, &memory);
}

void VulkanHardware::read_features() {
  VkPhysicalDeviceFeatures2 all{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2};
  for (const auto& [extension, structure, first_flags] : optional_features) {
    if (extension != nullptr && !has_extension(extension)) continue;
    if (extension != nullptr) extensions_.push_back(extension);
    FeatureFlags own{static_cast<VkStructureType>(structure)};
    all.pNext = &own;
    vkGetPhysicalDeviceFeatures2(physical_, &all);
    for (const int i : {0, 1}) {
      if (own.flags.at(i) != VK_FALSE) capabilities_.insert(first_flags.at(i));
    }
    // The second flag of matrices asks for robust access, which is slow.
    if (first_flags[0] == Capability::matrices || first_flags[0] == Capability::nvidia_matrices)
      own.flags[1] = VK_FALSE;
    own.next = features_.empty() ? nullptr : &features_.front();
    features_.push_front(own);
  }
  core_ = {.shaderFloat64 = all.features.shaderFloat64,
           .shaderInt64 = all.features.shaderInt64,
           .shaderInt16 = all.features.shaderInt16};
  if (core_.shaderFloat64 != VK_FALSE) capabilities_.insert(Capability::float64);
  if (core_.shaderInt64 != VK_FALSE) capabilities_.insert(Capability::int64);
  if (core_.shaderInt16 != VK_FALSE) capabilities_.insert(Capability::int16);
}

VkDevice VulkanHardware::create_device(bool robust) const {
  const float priority = 1;
  const VkDeviceQueueCreateInfo queue{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                      .queueFamilyIndex = queue_family,
                                      .queueCount = 1,
                                      .pQueuePriorities = &priority};
  VkPhysicalDeviceFeatures core = core_;
  core.robustBufferAccess = robust ? VK_TRUE : VK_FALSE;
  const VkDeviceCreateInfo info{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                .pNext = &features_.front(),
                                .queueCreateInfoCount = 1,
                                .pQueueCreateInfos = &queue,
                                .enabledExtensionCount = static_cast<std::uint32_t>(extensions_.size()),
                                .ppEnabledExtensionNames = extensions_.data(),
                                .pEnabledFeatures = &core};
  VkDevice device = VK_NULL_HANDLE;
  check_vk(vkCreateDevice(physical_, &info, nullptr, &device),
           fmt::format("starting {}", properties.deviceName));
  return device;
}

}  // namespace tensorop

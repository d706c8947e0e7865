#pragma once

#include <array>
#include <list>
#include <memory>
#include <set>
#include <string>

#include "backend/vk/vk_instance.hpp"

namespace tensorop {

/// The optional capabilities of SPIR-V that matter to compute shaders, by their numbers there.
enum class Capability : std::uint16_t {
  none = 0,
  float16 = 9,
  float64 = 10,
  int64 = 11,
  int64_atomics = 12,
  int16 = 22,
  int8 = 39,
  storage16 = 4433,
  buffer_pointers = 4441,
  variable_pointers = 4442,
  storage8 = 4448,
  memory_model = 5345,
  nvidia_matrices = 5357,
  dot_product = 6019,
  matrices = 6022,
  float_atomics = 6033,
};

/// Empty for a capability that is none of those.
std::string_view name_of(Capability capability);

/// Whether a capability needs no feature, or only one that is enabled together with those.
bool comes_without_asking(std::uint32_t capability);

/// What a physical device offers.
class VulkanHardware {
 public:
  /// Throws `unsupported` for one that is too old, or cannot compute.
  VulkanHardware(std::shared_ptr<const VulkanInstance> instance, VkPhysicalDevice physical);
  VulkanHardware(const VulkanHardware&) = delete;
  VulkanHardware& operator=(const VulkanHardware&) = delete;

  [[nodiscard]] VkPhysicalDevice get() const { return physical_; }
  [[nodiscard]] const VulkanInstance& instance() const { return *instance_; }
  [[nodiscard]] bool has(Capability capability) const { return capabilities_.contains(capability); }
  [[nodiscard]] bool has_extension(const std::string& name) const { return listed_.contains(name); }
  /// With every optional feature that shaders can use. A `robust` one contains stores outside a buffer.
  [[nodiscard]] VkDevice create_device(bool robust) const;

  VkPhysicalDeviceProperties properties{};
  VkPhysicalDeviceMemoryProperties memory{};
  VkPhysicalDeviceSubgroupProperties subgroups{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_PROPERTIES};
  VkDeviceSize max_allocation = 0;
  /// Whether a shader can have f16 rounded to nearest, with its subnormals, infinities and signs of zero
  /// kept.
  bool converts_f16_exactly = false;
  std::uint32_t version = 0;
  std::string driver;
  std::uint32_t queue_family = 0;
  std::uint32_t timestamp_bits = 0;

 private:
  /// Any of Vulkan's structures of features.
  struct FeatureFlags {
    VkStructureType type;
    void* next;
    std::array<VkBool32, 12> flags;
  };

  void read_properties();
  void read_features();

  std::shared_ptr<const VulkanInstance> instance_;
  VkPhysicalDevice physical_;
  std::set<std::string> listed_;
  std::vector<const char*> extensions_;
  VkPhysicalDeviceFeatures core_{};
  std::list<FeatureFlags> features_;  // Each points to the one after it.
  std::set<Capability> capabilities_;
};

}  // namespace tensorop

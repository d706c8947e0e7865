#pragma once

#include "backend/vk/shader_interface.hpp"
#include "backend/vk/vk_queue.hpp"

namespace tensorop {

/// A shader as the driver has built it.
class VulkanPipeline {
 public:
  struct Recipe {
    const Spirv& words;
    std::string entry = "main";
    std::uint32_t buffers = 0;  ///< With bindings from 0.
    bool has_uniforms =
        false;  ///< Whether its arguments are a uniform block after those, and not push constants.
    std::string_view saved;  ///< What `saved()` gave for the same shader, which spares the driver its work.
    bool has_matrices = false;  ///< Whether it uses cooperative ones, which need whole subgroups.
  };

  VulkanPipeline(VulkanQueue& queue, const Recipe& recipe);

  [[nodiscard]] std::string saved() const;
  void dispatch(std::span<const VkDescriptorBufferInfo> buffers, std::span<const std::byte> arguments,
                const Shape& groups) const;

 private:
  VulkanQueue& queue_;
  bool has_uniforms_;
  VulkanObject<VkDescriptorSetLayout> bindings_;
  VulkanObject<VkPipelineLayout> layout_;
  VulkanObject<VkPipelineCache> cache_;
  VulkanObject<VkPipeline> pipeline_;
};

/// The push constants that a pipeline has. More would be slow where a device offers them.
inline std::uint32_t push_bytes_of(const VulkanHardware& hardware) {
  return std::min(hardware.properties.limits.maxPushConstantsSize, 256U);
}

}  // namespace tensorop

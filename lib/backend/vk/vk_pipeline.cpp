#include "backend/vk/vk_pipeline.hpp"

namespace tensorop {

VulkanPipeline::VulkanPipeline(VulkanQueue& queue, const Recipe& recipe)
    : queue_(queue), has_uniforms_(recipe.has_uniforms) {
  constexpr std::string_view doing = "building a kernel";
  VkDevice device = queue.device();
  std::vector<VkDescriptorSetLayoutBinding> bindings;
  for (std::uint32_t i = 0; i < recipe.buffers + (has_uniforms_ ? 1 : 0); ++i)
    bindings.push_back(
        {i, i < recipe.buffers ? VK_DESCRIPTOR_TYPE_STORAGE_BUFFER : VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER, 1,
         VK_SHADER_STAGE_COMPUTE_BIT});
  bindings_ = {device, vkCreateDescriptorSetLayout, vkDestroyDescriptorSetLayout,
               VkDescriptorSetLayoutCreateInfo{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                               .bindingCount = static_cast<std::uint32_t>(bindings.size()),
                                               .pBindings = bindings.data()},
               doing};
  const VkPushConstantRange pushed{VK_SHADER_STAGE_COMPUTE_BIT, 0, push_bytes_of(queue.hardware())};
  layout_ = {device, vkCreatePipelineLayout, vkDestroyPipelineLayout,
             VkPipelineLayoutCreateInfo{.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                        .setLayoutCount = 1,
                                        .pSetLayouts = &bindings_.get(),
                                        .pushConstantRangeCount = has_uniforms_ ? 0U : 1U,
                                        .pPushConstantRanges = &pushed},
             doing};
  // A driver ignores data that is not its own.
  cache_ = {device, vkCreatePipelineCache, vkDestroyPipelineCache,
            VkPipelineCacheCreateInfo{.sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
                                      .initialDataSize = recipe.saved.size(),
                                      .pInitialData = recipe.saved.data()},
            doing};
  const VulkanObject<VkShaderModule> shader(
      device, vkCreateShaderModule, vkDestroyShaderModule,
      VkShaderModuleCreateInfo{.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                               .codeSize = std::span(recipe.words).size_bytes(),
                               .pCode = recipe.words.data()},
      doing);
  VkPipelineShaderStageCreateFlags flags = 0;
  if (recipe.has_matrices && queue.hardware().has_extension("VK_EXT_subgroup_size_control"))
    flags = VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT;
  const auto create = [&](VkDevice on, const VkComputePipelineCreateInfo* info,
                          const VkAllocationCallbacks* allocator, VkPipeline* made) {
    return vkCreateComputePipelines(on, cache_.get(), 1, info, allocator, made);
  };
  pipeline_ = {
      device, create, vkDestroyPipeline,
      VkComputePipelineCreateInfo{.sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
                                  .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                            .flags = flags,
                                            .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                                            .module = shader.get(),
                                            .pName = recipe.entry.c_str()},
                                  .layout = layout_.get()},
      doing};
}

std::string VulkanPipeline::saved() const {
  std::size_t size = 0;
  vkGetPipelineCacheData(queue_.device(), cache_.get(), &size, nullptr);
  std::string data(size, '\0');
  return vkGetPipelineCacheData(queue_.device(), cache_.get(), &size, data.data()) == VK_SUCCESS
             ? data.substr(0, size)
             : "";
}

void VulkanPipeline::dispatch(std::span<const VkDescriptorBufferInfo> buffers,
                              std::span<const std::byte> arguments, const Shape& groups) const {
  const auto count = static_cast<std::uint32_t>(buffers.size());
  VkCommandBuffer commands = queue_.for_dispatch();
  VkDescriptorSet set = queue_.new_descriptor_set(bindings_.get(), count);
  const VkDescriptorBufferInfo uniforms =
      has_uniforms_ ? queue_.as_uniforms(arguments) : VkDescriptorBufferInfo();
  // A write runs on through the bindings after its first.
  std::array<VkWriteDescriptorSet, 2> writes;
  writes.fill({.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
               .dstSet = set,
               .descriptorCount = count,
               .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
               .pBufferInfo = buffers.data()});
  writes[1].dstBinding = count;
  writes[1].descriptorCount = 1;
  writes[1].descriptorType = VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER;
  writes[1].pBufferInfo = &uniforms;
  vkUpdateDescriptorSets(queue_.device(), has_uniforms_ ? 2 : 1, writes.data(), 0, nullptr);

  vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline_.get());
  vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, layout_.get(), 0, 1, &set, 0, nullptr);
  if (!has_uniforms_ && !arguments.empty())
    vkCmdPushConstants(commands, layout_.get(), VK_SHADER_STAGE_COMPUTE_BIT, 0,
                       static_cast<std::uint32_t>(arguments.size()), arguments.data());
  vkCmdDispatch(commands, static_cast<std::uint32_t>(groups[0]), static_cast<std::uint32_t>(groups[1]),
                static_cast<std::uint32_t>(groups[2]));
}

}  // namespace tensorop

#include "backend/vk/vk_own_program.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "backend/vk/vk_buffer.hpp"
#include "backend/vk/vk_pipeline.hpp"
#include "io/formats/literal.hpp"
#include "tensor/text.hpp"

namespace tensorop {
namespace {

Spirv valid_spirv(const OwnKernel& own, const VulkanHardware& hardware) {
  const std::uint32_t minor = VK_API_VERSION_MINOR(hardware.version);
  CompiledShader shader{spirv_from_bytes(own.source)};
  if (!own.is_spirv()) shader = compile_glsl(own.text_to_compile(), minor >= 2);
  if (shader.words.empty()) throw own.compile_error(shader.log);
  // A driver may do anything with a module that is not.
  if (const std::string fault = spirv_fault(shader.words, minor); !fault.empty())
    throw bad_input("{} is not valid for Vulkan 1.{}: {}", own.name(), minor,
                    printable(fault.substr(0, fault.find('\n')), 400));
  return shader.words;
}

/// The bits of each `-D ID=VALUE`.
std::map<std::uint32_t, Bits> specialised_values(const OwnKernel& own, const ShaderInterface& declared) {
  std::map<std::uint32_t, Bits> values;
  for (const std::string& definition : own.definitions) {
    const std::optional<std::uint32_t> id = specialisation_id(definition);
    if (!id && own.is_spirv())
      throw bad_input("-D is '{}', but {} is compiled already; wanted ID=VALUE for a specialisation constant",
                      printable(definition), own.name());
    if (!id) continue;
    if (!declared.constants.contains(*id))
      throw bad_input("-D is '{}', but {} has no constant_id {}", printable(definition), own.name(), *id);
    const std::string value = definition.substr(definition.find('=') + 1);
    if (!is_literal(value) || value.starts_with('['))
      throw bad_input("-D is '{}'; wanted one number for a specialisation constant", printable(definition));
    values[*id] = open_literal(value, declared.constants.at(*id)).load().bits(0);
  }
  return values;
}

void require_room(const OwnKernel& own, const ShaderInterface& shader, const Shape& groups,
                  const VulkanHardware& hardware) {
  for (const std::uint32_t number : shader.capabilities) {
    const auto capability = static_cast<Capability>(number);
    if (!name_of(capability).empty() && !hardware.has(capability))
      throw unsupported("{} needs {}, which the device lacks", own.name(), name_of(capability));
  }
  const VkPhysicalDeviceLimits& limits = hardware.properties.limits;
  for (std::size_t axis = 0; axis < groups.size(); ++axis) {
    if (shader.group[axis] > limits.maxComputeWorkGroupSize[axis] ||
        product(shader.group) > limits.maxComputeWorkGroupInvocations)
      throw bad_input("{} has groups of {}, and the device takes {} work items", own.name(),
                      format_shape(shader.group), limits.maxComputeWorkGroupInvocations);
    if (groups[axis] > limits.maxComputeWorkGroupCount[axis])
      throw bad_input("--global {} makes {} groups of {} along an axis, and the device takes {}",
                      fmt::join(own.global, ","), groups[axis], own.name(),
                      limits.maxComputeWorkGroupCount[axis]);
  }
  if (shader.shared_bytes > limits.maxComputeSharedMemorySize)
    throw bad_input("{} has {} of shared memory, and the device has {}", own.name(),
                    format_bytes(shader.shared_bytes), format_bytes(limits.maxComputeSharedMemorySize));
}

class VulkanOwnProgram final : public Program {
 public:
  VulkanOwnProgram(VulkanQueue& queue, const OwnKernel& own) {
    const Spirv words = valid_spirv(own, queue.hardware());
    const std::map<std::uint32_t, Bits> values = specialised_values(own, interface_of(words));
    const ShaderInterface shader = interface_of(words, own.entry, values);
    if (own.entry.empty() ? shader.entries.size() != 1 : std::ranges::count(shader.entries, own.entry) == 0)
      throw bad_input("{} has the compute entries [{}]; wanted FILE:ENTRY with one of them", own.name(),
                      printable(fmt::format("{}", fmt::join(shader.entries, ", ")), 400));
    if (std::ranges::count(shader.group, 0) > 0)
      throw bad_input("{} has groups of {}; set its size with -D ID=VALUE", own.name(),
                      format_shape(shader.group));
    groups_ = own.groups_of(shader.group);
    require_room(own, shader, groups_, queue.hardware());
    if (const std::string objection = take_arguments(own, shader, queue.hardware()); !objection.empty()) {
      std::vector<OwnParameter> parameters;
      for (const auto& [binding, buffer] : shader.buffers) parameters.push_back(buffer);
      for (const ShaderInterface::Scalar& scalar : shader.pushed) parameters.push_back(scalar.parameter);
      throw signature_error(own, parameters, objection);
    }

    std::vector<VkSpecializationMapEntry> entries;
    std::vector<Bits> data;
    for (const auto& [id, bits] : values) {
      const DType type = shader.constants.at(id);
      entries.push_back({id, static_cast<std::uint32_t>(data.size() * sizeof(Bits)),
                         type == DType::boolean ? sizeof(VkBool32) : size_of(type)});
      data.push_back(bits);
    }
    const VkSpecializationInfo specialisation{static_cast<std::uint32_t>(entries.size()), entries.data(),
                                              data.size() * sizeof(Bits), data.data()};
    pipeline_ = std::make_unique<VulkanPipeline>(
        queue,
        VulkanPipeline::Recipe{words, own.entry.empty() ? shader.entries.front() : own.entry,
                               static_cast<std::uint32_t>(bound_bytes_.size()), false, &specialisation});
  }

  void launch(std::span<Buffer* const> buffers, const Arguments& /*arguments*/, Range /*groups*/) override {
    std::vector<VkDescriptorBufferInfo> bindings;
    for (const Buffer* given : buffers) {
      const auto* buffer = static_cast<const VulkanBuffer*>(given);
      bindings.push_back(buffer->binding(std::min(bound_bytes_[bindings.size()], buffer->room())));
    }
    pipeline_->dispatch(bindings, pushed_, groups_);
  }

 private:
  /// Returns why they do not fit, or nothing.
  std::string take_arguments(const OwnKernel& own, const ShaderInterface& shader,
                             const VulkanHardware& hardware) {
    if (shader.uniforms || !shader.others.empty())
      return "it may have only storage buffers in set 0, and push constants";
    std::size_t scalars = 0;
    for (const OwnArgument& argument : own.arguments) {
      const auto binding = static_cast<std::uint32_t>(bound_bytes_.size());
      if (argument.is_buffer() ? shader.buffers.empty() || binding > shader.buffers.rbegin()->first
                               : scalars == shader.pushed.size())
        return fmt::format("there are more {} than it declares",
                           argument.is_buffer() ? "buffers" : "scalars");
      const OwnParameter parameter = !argument.is_buffer() ? shader.pushed[scalars].parameter
                                     : shader.buffers.contains(binding)
                                         ? shader.buffers.at(binding)
                                         : OwnParameter{OwnParameter::Kind::buffer};
      if (const std::string objection = parameter.objection_to(argument); !objection.empty())
        return fmt::format("'{}' gets {}, but {}", parameter.text, argument.text, objection);
      if (argument.is_buffer()) {
        // A store beyond what is bound is dropped. So the guard bytes are bound too, unless the shader would
        // count them.
        bound_bytes_.push_back(shader.measured.contains(binding)
                                   ? std::max<std::int64_t>((argument.info.bytes() + 3) / 4 * 4, 4)
                                   : INT64_MAX);
        continue;
      }
      const std::size_t offset = shader.pushed[scalars++].offset;
      const std::span<const std::byte> bytes = argument.contents.bytes();
      if (offset + bytes.size() > push_bytes_of(hardware))
        return fmt::format("the device has {} bytes of push constants", push_bytes_of(hardware));
      pushed_.resize(std::max(pushed_.size(), (offset + bytes.size() + 3) / 4 * 4));
      std::ranges::copy(bytes, pushed_.begin() + static_cast<std::ptrdiff_t>(offset));
    }
    if (const auto left = shader.buffers.lower_bound(bound_bytes_.size()); left != shader.buffers.end())
      return fmt::format("nothing is left for '{}'", left->second.text);
    if (bound_bytes_.size() > hardware.properties.limits.maxPerStageDescriptorStorageBuffers)
      return "the device cannot bind so many buffers";
    return scalars < shader.pushed.size()
               ? fmt::format("nothing is left for '{}'", shader.pushed[scalars].parameter.text)
               : "";
  }

  Shape groups_;
  std::vector<std::int64_t> bound_bytes_;  // The most of each buffer.
  std::vector<std::byte> pushed_;
  std::unique_ptr<VulkanPipeline> pipeline_;
};

}  // namespace

std::unique_ptr<Program> make_own_vulkan_program(VulkanQueue& queue, const OwnKernel& own) {
  return std::make_unique<VulkanOwnProgram>(queue, own);
}

}  // namespace tensorop

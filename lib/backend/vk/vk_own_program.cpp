#include "backend/vk/vk_own_program.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "backend/vk/spirv_edits.hpp"
#include "backend/vk/vk_buffer.hpp"
#include "backend/vk/vk_pipeline.hpp"
#include "io/formats/literal.hpp"
#include "tensor/text.hpp"

namespace tensorop {
namespace {

// A driver may do anything with a module that is not.
Spirv valid(Spirv words, const std::string& name, const VulkanHardware& hardware) {
  const std::uint32_t minor = VK_API_VERSION_MINOR(hardware.version);
  if (const std::string fault = spirv_fault(words, minor); !fault.empty())
    throw bad_input("{} is not valid for Vulkan 1.{}: {}", name, minor,
                    printable(fault.substr(0, fault.find('\n')), 400));
  return words;
}

Spirv spirv_of(const OwnKernel& own, const VulkanHardware& hardware) {
  CompiledShader shader{spirv_from_bytes(own.source)};
  if (!own.is_spirv()) shader = compile_glsl(own.text_to_compile(), hardware.version >= VK_API_VERSION_1_2);
  if (shader.words.empty()) throw own.compile_error(shader.log);
  return shader.words;
}

/// The words of each `-D ID=VALUE`.
std::map<std::uint32_t, Spirv> specialised_values(const OwnKernel& own, const ShaderInterface& declared) {
  std::map<std::uint32_t, Spirv> values;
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
    const DType type = declared.constants.at(*id);
    const Bits bits = open_literal(value, type).load().bits(0);
    values[*id] = {static_cast<std::uint32_t>(bits), static_cast<std::uint32_t>(bits >> 32)};
    values[*id].resize(size_of(type) == 8 ? 2 : 1);
  }
  return values;
}

/// The module as it will run: of one entry, and with the values of its specialisation constants.
Spirv settled_spirv(const OwnKernel& own, const VulkanHardware& hardware) {
  Spirv words = valid(spirv_of(own, hardware), own.name(), hardware);
  const ShaderInterface declared = interface_of(words);
  if (own.entry.empty() ? declared.entries.size() != 1 : std::ranges::count(declared.entries, own.entry) == 0)
    throw bad_input("{} has the compute entries [{}]; wanted FILE:ENTRY with one of them", own.name(),
                    printable(fmt::format("{}", fmt::join(declared.entries, ", ")), 400));
  const std::map<std::uint32_t, Spirv> values = specialised_values(own, declared);
  if (declared.entries.size() > 1) words = with_one_entry(words, own.entry);
  return declared.constants.empty()
             ? words
             : valid(specialised(words, values), "with these constants, " + own.name(), hardware);
}

Spirv edited_spirv(const Spirv& words, const ShaderInterface& shader, const OwnKernel& own,
                   const VulkanHardware& hardware) {
  const std::vector<const OwnArgument*> buffers = own.buffers();
  Spirv edited = with_lead(with_true_lengths(words, shader, buffers), shader, own.watch.lead_bytes);
  if (own.watch.counts_rounds)
    edited = with_counted_rounds(edited, static_cast<std::uint32_t>(buffers.size()));
  if (const std::string fault = spirv_fault(edited, VK_API_VERSION_MINOR(hardware.version)); !fault.empty())
    throw unsupported("{} cannot be edited: {}", own.name(), printable(fault, 400));
  return edited;
}

void require_room(const OwnKernel& own, const ShaderInterface& shader, const Shape& groups,
                  const VulkanHardware& hardware) {
  for (const std::uint32_t number : shader.capabilities) {
    const auto capability = static_cast<Capability>(number);
    if (comes_without_asking(number) || hardware.has(capability)) continue;
    if (name_of(capability).empty())
      throw unsupported("{} needs SPIR-V's capability {}, which tensorop does not ask a device for",
                        own.name(), number);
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
    const Spirv words = settled_spirv(own, queue.hardware());
    const ShaderInterface shader = interface_of(words);
    if (std::ranges::count(shader.group, 0) > 0)
      throw bad_input("{} has groups of {}; set its size with -D ID=VALUE", own.name(),
                      format_shape(shader.group));
    groups_ = own.groups_of(shader.group);
    require_room(own, shader, groups_, queue.hardware());
    if (const std::string objection = take_arguments(own, shader, queue.hardware()); !objection.empty()) {
      std::vector<OwnParameter> parameters;
      for (const auto& [binding, buffer] : shader.buffers) parameters.push_back(buffer);
      for (const ShaderInterface::Scalar& scalar : shader.pushed) parameters.push_back(scalar.parameter);
      if (shader.uniforms)
        parameters.push_back({.text = fmt::format("uniform block (binding {})", *shader.uniforms)});
      for (const std::string& other : shader.others) parameters.push_back({.text = other});
      throw signature_error(own, parameters, objection);
    }

    const auto bindings =
        static_cast<std::uint32_t>(own.buffers().size() + (own.watch.counts_rounds ? 1 : 0));
    pipeline_ = std::make_unique<VulkanPipeline>(
        queue, VulkanPipeline::Recipe{edited_spirv(words, shader, own, queue.hardware()),
                                      shader.entries.front(), bindings});
  }

  void launch(std::span<Buffer* const> buffers, const Arguments& /*arguments*/, Range /*groups*/) override {
    std::vector<VkDescriptorBufferInfo> bindings;
    for (const Buffer* given : buffers) {
      const auto* buffer = static_cast<const VulkanBuffer*>(given);
      bindings.push_back(buffer->binding(buffer->room()));
    }
    pipeline_->dispatch(bindings, pushed_, groups_);
  }

  [[nodiscard]] bool stores_whole_words(std::size_t buffer) const override {
    return stores_whole_words_[buffer];
  }

 private:
  /// Returns why they do not fit, or nothing.
  std::string take_arguments(const OwnKernel& own, const ShaderInterface& shader,
                             const VulkanHardware& hardware) {
    if (shader.uniforms || !shader.others.empty())
      return "it may have only single storage buffers in set 0, and push constants";
    std::size_t scalars = 0;
    for (const OwnArgument& argument : own.arguments) {
      const auto binding = static_cast<std::uint32_t>(stores_whole_words_.size());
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
        stores_whole_words_.push_back(size_of(parameter.type.value_or(DType::u32)) >= 4);
        continue;
      }
      const std::size_t offset = shader.pushed[scalars++].offset;
      const std::span<const std::byte> bytes = argument.contents.bytes();
      if (offset + bytes.size() > push_bytes_of(hardware))
        return fmt::format("the device has {} bytes of push constants", push_bytes_of(hardware));
      pushed_.resize(std::max(pushed_.size(), (offset + bytes.size() + 3) / 4 * 4));
      std::ranges::copy(bytes, pushed_.begin() + static_cast<std::ptrdiff_t>(offset));
    }
    if (const auto left = shader.buffers.lower_bound(stores_whole_words_.size());
        left != shader.buffers.end())
      return fmt::format(
          "nothing is left for '{}'{}", left->second.text,
          left->first > stores_whole_words_.size() ? "; give scratch:4 for each binding that it skips" : "");
    if (stores_whole_words_.size() > hardware.properties.limits.maxPerStageDescriptorStorageBuffers)
      return "the device cannot bind so many buffers";
    return scalars < shader.pushed.size()
               ? fmt::format("nothing is left for '{}'", shader.pushed[scalars].parameter.text)
               : "";
  }

  Shape groups_;
  std::vector<bool> stores_whole_words_;  // For each buffer.
  std::vector<std::byte> pushed_;
  std::unique_ptr<VulkanPipeline> pipeline_;
};

}  // namespace

std::unique_ptr<Program> make_own_vulkan_program(VulkanQueue& queue, const OwnKernel& own) {
  return std::make_unique<VulkanOwnProgram>(queue, own);
}

}  // namespace tensorop

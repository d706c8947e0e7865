#include "backend/vk/spirv.hpp"

#include <fmt/core.h>
#include <glslang/Public/ResourceLimits.h>
#include <glslang/Public/ShaderLang.h>
#include <glslang/SPIRV/GlslangToSpv.h>
#include <glslang/build_info.h>

#include <cstring>
#include <spirv-tools/libspirv.hpp>

namespace tensorop {

CompiledShader compile_glsl(const std::string& source, bool newer) {
  [[maybe_unused]] static const bool is_ready = glslang::InitializeProcess();
  const char* text = source.c_str();
  glslang::TShader shader(EShLangCompute);
  shader.setStrings(&text, 1);
  shader.setEnvInput(glslang::EShSourceGlsl, EShLangCompute, glslang::EShClientVulkan, 100);
  shader.setEnvClient(glslang::EShClientVulkan,
                      newer ? glslang::EShTargetVulkan_1_2 : glslang::EShTargetVulkan_1_1);
  shader.setEnvTarget(glslang::EShTargetSpv, newer ? glslang::EShTargetSpv_1_5 : glslang::EShTargetSpv_1_3);
  const auto rules = static_cast<EShMessages>(EShMsgSpvRules | EShMsgVulkanRules);
  if (!shader.parse(GetDefaultResources(), 450, false, rules)) return {{}, shader.getInfoLog()};
  glslang::TProgram program;
  program.addShader(&shader);
  if (!program.link(rules)) return {{}, program.getInfoLog()};
  // Drivers optimise for themselves.
  CompiledShader compiled;
  glslang::GlslangToSpv(*program.getIntermediate(EShLangCompute), compiled.words);
  return compiled;
}

std::string glsl_compiler_name() {
  return fmt::format("glslang {}.{}.{}", GLSLANG_VERSION_MAJOR, GLSLANG_VERSION_MINOR, GLSLANG_VERSION_PATCH);
}

bool glsl_compiler_has_matrices() {
  return GLSLANG_VERSION_MAJOR >= 13;
}

std::string spirv_fault(const Spirv& words, std::uint32_t minor_version) {
  spvtools::SpirvTools tools(minor_version >= 3   ? SPV_ENV_VULKAN_1_3
                             : minor_version == 2 ? SPV_ENV_VULKAN_1_2
                                                  : SPV_ENV_VULKAN_1_1);
  std::string fault = "it is no valid SPIR-V";
  tools.SetMessageConsumer(
      [&](spv_message_level_t, const char*, const spv_position_t&, const char* message) { fault = message; });
  spvtools::ValidatorOptions options;
  options.SetScalarBlockLayout(true);
  options.SetAllowLocalSizeId(true);
  return tools.Validate(words.data(), words.size(), options) ? "" : fault;
}

Spirv spirv_from_bytes(std::string_view bytes) {
  Spirv words(bytes.size() / sizeof(std::uint32_t));
  if (!words.empty()) std::memcpy(words.data(), bytes.data(), words.size() * sizeof(std::uint32_t));
  return words;
}

}  // namespace tensorop

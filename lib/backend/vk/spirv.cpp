#include "backend/vk/spirv.hpp"

#include <fmt/core.h>
#include <glslang/Public/ResourceLimits.h>
#include <glslang/Public/ShaderLang.h>
#include <glslang/SPIRV/GlslangToSpv.h>
#include <glslang/build_info.h>

#include <cstring>
#include <spirv-tools/libspirv.hpp>
#include <spirv-tools/optimizer.hpp>

#include "tensor/error.hpp"

namespace tensorop {
namespace {

void start_glslang() {
  [[maybe_unused]] static const bool is_ready = glslang::InitializeProcess();
}

template <typename... Passes>
Spirv after_passes(const Spirv& words, Passes... passes) {
  spvtools::Optimizer optimizer(SPV_ENV_VULKAN_1_3);
  std::string fault;
  optimizer.SetMessageConsumer(
      [&](spv_message_level_t, const char*, const spv_position_t&, const char* message) { fault = message; });
  (optimizer.RegisterPass(std::move(passes)), ...);
  spvtools::OptimizerOptions options;
  options.set_run_validator(false);
  Spirv result;
  if (!optimizer.Run(words.data(), words.size(), &result, options))
    throw unsupported("SPIRV-Tools cannot edit the shader: {}", fault);
  return result;
}

}  // namespace

std::vector<SpirvInstruction> instructions_of(const Spirv& words) {
  std::vector<SpirvInstruction> all;
  for (SpirvWords rest = SpirvWords(words).subspan(spirv_header_words); !rest.empty();) {
    const SpirvWords own = rest.first(rest[0] >> 16);
    all.push_back({own[0] & 0xffff, own.subspan(1), own});
    rest = rest.subspan(own.size());
  }
  return all;
}

std::string spirv_text(SpirvWords words) {
  const std::string_view bytes(reinterpret_cast<const char*>(words.data()), words.size_bytes());
  return std::string(bytes.substr(0, bytes.find('\0')));
}

CompiledShader compile_glsl(const std::string& source, bool newer) {
  start_glslang();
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

std::optional<std::string> preprocess_glsl(const std::string& source) {
  start_glslang();
  const char* text = source.c_str();
  glslang::TShader shader(EShLangCompute);
  shader.setStrings(&text, 1);
  glslang::TShader::ForbidIncluder includer;
  std::string expanded;
  if (!shader.preprocess(GetDefaultResources(), 310, EEsProfile, false, false, EShMsgRelaxedErrors, &expanded,
                         includer))
    return std::nullopt;
  return expanded;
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

Spirv specialised(const Spirv& words, const std::map<std::uint32_t, Spirv>& values) {
  const std::unordered_map<std::uint32_t, Spirv> by_id(values.begin(), values.end());
  return after_passes(words, spvtools::CreateSetSpecConstantDefaultValuePass(by_id),
                      spvtools::CreateFreezeSpecConstantValuePass(),
                      spvtools::CreateFoldSpecConstantOpAndCompositePass());
}

Spirv without_dead_code(const Spirv& words) {
  return after_passes(words, spvtools::CreateEliminateDeadFunctionsPass(),
                      spvtools::CreateDeadVariableEliminationPass());
}

Spirv spirv_from_bytes(std::string_view bytes) {
  Spirv words(bytes.size() / sizeof(std::uint32_t));
  if (!words.empty()) std::memcpy(words.data(), bytes.data(), words.size() * sizeof(std::uint32_t));
  return words;
}

}  // namespace tensorop

#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace tensorop {

using Spirv = std::vector<std::uint32_t>;

struct CompiledShader {
  Spirv words;  ///< Empty if it did not compile.
  std::string log;
};

/// Compiles a compute shader for Vulkan 1.1, or with `newer` for 1.2.
CompiledShader compile_glsl(const std::string& source, bool newer);

/// Such as "glslang 12.0.0".
std::string glsl_compiler_name();

/// Whether the compiler knows GL_KHR_cooperative_matrix.
bool glsl_compiler_has_matrices();

/// Why a driver of that minor version of Vulkan may not be given the module; empty if it may.
std::string spirv_fault(const Spirv& words, std::uint32_t minor_version);

/// It drops an incomplete last word.
Spirv spirv_from_bytes(std::string_view bytes);

}  // namespace tensorop

#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tensorop {

using Spirv = std::vector<std::uint32_t>;

using SpirvWords = std::span<const std::uint32_t>;

inline constexpr std::ptrdiff_t spirv_header_words = 5;

struct SpirvInstruction {
  std::uint32_t op = 0;
  SpirvWords operands;
  SpirvWords words;
};

/// Of a valid module.
std::vector<SpirvInstruction> instructions_of(const Spirv& words);

/// An operand that is a string.
std::string spirv_text(SpirvWords words);

struct CompiledShader {
  Spirv words;  ///< Empty if it did not compile.
  std::string log;
};

/// Compiles a compute shader for Vulkan 1.1, or with `newer` for 1.2.
CompiledShader compile_glsl(const std::string& source, bool newer);

/// A shader for OpenGL ES with its macros expanded and its conditions settled, if glslang takes it.
std::optional<std::string> preprocess_glsl(const std::string& source);

/// Such as "glslang 12.0.0".
std::string glsl_compiler_name();

/// Whether the compiler knows GL_KHR_cooperative_matrix.
bool glsl_compiler_has_matrices();

/// Why a driver of that minor version of Vulkan may not be given the module; empty if it may.
std::string spirv_fault(const Spirv& words, std::uint32_t minor_version);

/// With ordinary constants in place of specialisation constants and of what follows from them. `values` has
/// the words of those that do not keep their defaults.
Spirv specialised(const Spirv& words, const std::map<std::uint32_t, Spirv>& values);

Spirv without_dead_code(const Spirv& words);

/// It drops an incomplete last word.
Spirv spirv_from_bytes(std::string_view bytes);

}  // namespace tensorop

#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "plan/launch_builder.hpp"

namespace tensorop {

/// Of the descriptor by which the tensor copy engine finds an operand.
inline constexpr std::int64_t tensor_map_bytes = 128;

/// 64 x 16 times 16 x n, into f32 sums.
struct WgmmaInstruction {
  int n = 8;
  bool bfloat = false;
  bool a_in_registers = false;
  bool a_k_major = true;
  bool b_k_major = true;
  /// In place of 16-bit floats, with twice the depth. Integers have i32 sums.
  std::optional<std::array<DType, 2>> bytes;
};

/// Defines it under a name, as hopper.cl takes it. Inline PTX must list every register.
void define_wgmma(std::string_view name, const WgmmaInstruction& instruction, LaunchBuilder& launch);

}  // namespace tensorop

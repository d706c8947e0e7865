#pragma once

#include "families/gemm/problem.hpp"

namespace tensorop {

/// alpha * a_scale * b_scale * a b + beta * c, of matrices that may be 8-bit floats.
/// Reads: a, b, then those that it has of c and the two f32 scales. Writes: output.
struct ScaledProductProblem {
  MatMulProblem product;  ///< Its `dtype` is that of c and the output.
  std::array<DType, 2> factors{};
  bool has_scales = false;

  /// Whether Hopper's 8-bit tensor cores may take it. They keep too few digits for an f32 result.
  [[nodiscard]] bool suits_float8_cores() const;
};

std::vector<Choice> choices(const ScaledProductProblem& problem, const Features& features);
void emit(const ScaledProductProblem& problem, const Choice& choice, Destination& to);

}  // namespace tensorop

#pragma once

#include "families/gemm/problem.hpp"
#include "families/map/problem.hpp"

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

/// Makes its output from c and the scales, and then the f32 sums of alpha * a b.
MapProblem finishing_map(const ScaledProductProblem& problem);

std::vector<Choice> choices(const ScaledProductProblem& problem, const Features& features);
void emit(const ScaledProductProblem& problem, const Choice& choice, Destination& to);
void add_stages(const ScaledProductProblem& problem, const Operands& operands, Sharder& sharder);

}  // namespace tensorop

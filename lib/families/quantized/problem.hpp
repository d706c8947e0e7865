#pragma once

#include <vector>

#include "families/gemm/contraction.hpp"
#include "plan/problem.hpp"

namespace tensorop {

/// A contraction of 8-bit integers less their zero points, which are summed in i32. The result is those sums;
/// or with the factors' scales, a float; or with a scale and a zero point of its own too, an 8-bit integer.
///
/// A's rows are dense. Each layout varies along the last axes of the batch, or along none. A convolution has
/// a GEMM for each image, in planes, and one zero point for them all.
struct QuantizedProblem {
  Contraction gemm;
};

std::vector<Choice> choices(const QuantizedProblem& problem, const Features& features);
void emit(const QuantizedProblem& problem, const Choice& choice, Destination& to);

}  // namespace tensorop

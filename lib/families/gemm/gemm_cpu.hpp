#pragma once

// GEMMs and convolutions for OpenCL on a processor. They take one launch, which reads the operands as they
// lie.

#include "families/gemm/split_k.hpp"
#include "families/gemm/problem.hpp"

namespace tensorop {

inline constexpr const char* cpu_gemm_kernel = "gemm_cpu";

/// `others`, after the processor's kernel if the device is one.
std::vector<Choice> with_cpu_choices(std::vector<Choice> others, const Limits& limits);

void emit_cpu(const Gemm& gemm, const Choice& choice, Destination& to);
void emit_cpu(const ConvProblem& conv, const Choice& choice, Destination& to);

}  // namespace tensorop

#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "families/window/problem.hpp"
#include "plan/problem.hpp"

namespace tensorop {

/// What a GEMM's planner may know of its surroundings. It changes no result.
struct GemmHints {
  /// Whether the second factor is the same in every run, so that packing it costs nothing.
  bool constant_weights = false;
  /// If a formula is to be linked to it that is long, or has operands or results of another size: how many of
  /// its operands are as large as the output.
  std::optional<int> linked_operands;

  bool operator==(const GemmHints&) const = default;
};

/// alpha * a b + beta * c, over the last two axes. The others, of which a and b have equally
/// many, broadcast. Reads: a, b, and c if there is one. Writes: output.
struct MatMulProblem {
  DType dtype = DType::f32;
  DType result = DType::f32;  ///< The same, or the type that it is computed in.
  Shape a;                    ///< As stored.
  Shape b;
  bool transpose_a = false;
  bool transpose_b = false;
  double alpha = 1;
  double beta = 1;
  std::optional<std::array<std::int64_t, 2>> c;  ///< The output's rows or 1, and its columns or 1.
  GemmHints hints;
};

/// ONNX's Conv or ConvTranspose, whose order the weights are in. Padding counts as zeros.
/// Reads: input, weights, and the bias if there is one. Writes: output.
struct ConvProblem {
  DType dtype = DType::f32;
  DType result = DType::f32;  ///< The same, or the type that it is computed in.
  std::int64_t images = 1;
  std::int64_t groups = 1;
  std::int64_t input_channels = 1;  ///< In one group.
  std::int64_t output_channels = 1;
  std::vector<WindowAxis> axes;  ///< One to three.
  bool channels_last = false;
  bool has_bias = false;
  /// If so, input i and tap t add to output i * stride + t * dilation - pad_before.
  bool transposed = false;
  GemmHints hints;
};

std::vector<Choice> choices(const MatMulProblem& problem, const Features& features);
void emit(const MatMulProblem& problem, const Choice& choice, Destination& to);
void add_stages(const MatMulProblem& problem, const Operands& operands, Sharder& sharder);

std::vector<Choice> choices(const ConvProblem& problem, const Features& features);
void emit(const ConvProblem& problem, const Choice& choice, Destination& to);
void add_stages(const ConvProblem& problem, const Operands& operands, Sharder& sharder);

}  // namespace tensorop

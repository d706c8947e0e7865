#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "families/window/problem.hpp"
#include "plan/problem.hpp"

namespace tensorop {

/// Zero points, scales or a bias: [matrices, M or 1, N or 1], of which matrix i of the output takes part i %
/// matrices.
struct ParameterTable {
  DType dtype = DType::f32;
  std::int64_t matrices = 1;
  bool along_rows = false;
  bool along_columns = false;
};

/// Products of 8-bit integers less their zero points, summed in i32, and then requantised if there are
/// scales. Reads: a, b, then those that it has of the tables in their order here, y's scale and y's zero
/// point. Writes: y.
struct IntegerGemmProblem {
  DType a = DType::u8;
  DType b = DType::u8;
  DType result = DType::i32;  ///< With scales, a float type; or with y's too, an 8-bit one.
  std::int64_t matrices = 1;
  std::int64_t m = 1;
  std::int64_t n = 1;
  std::int64_t k = 1;
  /// Matrix i of the output takes each operand's matrix i % this.
  std::int64_t a_matrices = 1;
  std::int64_t b_matrices = 1;
  bool transpose_b = false;

  std::optional<ParameterTable> a_zero;
  std::optional<ParameterTable> b_zero;
  std::optional<ParameterTable> a_scale;
  std::optional<ParameterTable> b_scale;
  std::optional<ParameterTable> bias;
  std::optional<DType> y_scale;
  float alpha = 1;

  /// For a convolution, in which a is the weights, and b the images: planes of these axes, with one zero
  /// point. Each image and group is one matrix.
  std::vector<WindowAxis> windows;
};

std::vector<Choice> choices(const IntegerGemmProblem& problem, const Limits& limits);
void emit(const IntegerGemmProblem& problem, const Choice& choice, Destination& to);

}  // namespace tensorop

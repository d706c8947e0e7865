#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "plan/problem.hpp"

namespace tensorop {

/// How many elements become one. Integers are summed in 32 bits, or in 64 if they have that many, and wrap.
struct Reducer {
  enum class Kind {
    max,
    min,
    max_with_index,  ///< Also writes the i64 flat index, in the input, of the first maximum.
    arg_max,         ///< Writes only the i64 position along the reduced axis. A NaN wins.
    arg_min,
    sum,
    compensated_sum,  ///< Of floats: also sums what each addition loses.
    sum_in_range,     ///< Of floats: only the whole sum has to fit.
    product,
    mean,            ///< Of floats, or of bytes and then rounded half away from zero.
    truncated_mean,  ///< Of integers. Its sum is wide enough not to wrap.
    sum_of_squares,
    root_mean_square,
    lp_norm,
    l1_norm,  ///< Slower than lp_norm, but no sum overflows or vanishes on the way.
    l2_norm,
    log_sum,
    log_sum_exp,
    inverse_deviation,  ///< 1 / sqrt(variance + epsilon).
    squares_in_range,   ///< Only partial: a sum of squares, scaled as in scaled_squares.inc.
    span,               ///< Only partial, and of f32: the least and the greatest of the elements and 0.
  };
  Kind kind = Kind::max;
  double p = 2;          ///< Of lp_norm.
  double epsilon = 0;    ///< What will be added to the variance or the mean square.
  bool last = false;     ///< Whether arg_max and arg_min take the last of equals.
  bool partial = false;  ///< Whether the accumulators are written as they are, for another kernel to finish.
  std::optional<DType> result;  ///< A float type to round to, in place of the input's.
};

/// The extents of a problem that a smaller one was cut from. Planning for them keeps the order of each sum.
struct Unsharded {
  std::int64_t outer = 1;
  std::int64_t terms = 1;  ///< All that become one result, and so a mean's divisor.
  std::int64_t inner = 1;  ///< The smaller one's is this modulo 16, or a multiple of 16.
};

/// Reduces the middle axis, which is not empty, of an input of [outer, length, inner].
/// Reads: input. Writes: output, and indices for max_with_index.
struct ReduceProblem {
  DType dtype = DType::f32;
  Reducer reducer;
  std::int64_t outer = 1;
  std::int64_t length = 1;
  std::int64_t inner = 1;
  /// For axes that are not neighbours: what is left is reduced again as each [outer, length, inner].
  std::vector<std::array<std::int64_t, 3>> further;
  std::optional<Unsharded> unsharded;  ///< Never with `further`.
  bool merges = false;                 ///< Whether the input holds a partial reducer's accumulators.
};

std::vector<Choice> choices(const ReduceProblem& problem, const Features& features);
void emit(const ReduceProblem& problem, const Choice& choice, Destination& to);
void add_stages(const ReduceProblem& problem, const Operands& operands, Sharder& sharder);

}  // namespace tensorop

#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "families/reduce/problem.hpp"
#include "plan/problem.hpp"

namespace tensorop {

/// A scale, and perhaps a bias, of `size` elements each. Flat index i takes element i / period % size.
struct Affine {
  DType dtype = DType::f32;
  std::int64_t size = 1;
  std::int64_t period = 1;
  bool has_bias = false;
};

/// Means and variances, `size` of each, that repeat along `outer`.
struct GivenMoments {
  DType dtype = DType::f32;
  std::int64_t size = 1;
};

/// Rescales [outer, length, inner] by statistics of its middle axis. Writes: output.
/// Reads: input; then those that it has of the scale, the bias, the means and variances, and the totals.
struct NormalizeProblem {
  enum class Kind {
    softmax,
    log_softmax,
    standardize,
    root_mean_square,
    l1,
    l2,
    local_response,  ///< By (epsilon + alpha * the mean square in a window along the axis) ^ -beta.
  };
  DType dtype = DType::f32;
  DType result = DType::f32;
  Kind kind = Kind::softmax;
  std::int64_t outer = 1;
  std::int64_t length = 1;
  std::int64_t inner = 1;
  double epsilon = 0;
  std::optional<Affine> affine;
  std::optional<GivenMoments> moments;  ///< `standardize` takes these in place of the input's own.
  std::int64_t window = 1;
  double alpha = 0;
  double beta = 0;
  std::optional<Unsharded> unsharded;
  bool given_totals = false;  ///< If so, it also reads the totals of normalize.hpp; needs `unsharded`.

  /// The place among its reads of the means, or of the totals.
  [[nodiscard]] std::size_t statistics_read() const {
    if (!affine) return 1;
    return affine->has_bias ? 3 : 2;
  }
};

std::vector<Choice> choices(const NormalizeProblem& problem, const Features& features);
void emit(const NormalizeProblem& problem, const Choice& choice, Destination& to);
void add_stages(const NormalizeProblem& problem, const Operands& operands, Sharder& sharder);

}  // namespace tensorop

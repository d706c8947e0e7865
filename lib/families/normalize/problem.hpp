#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "families/reduce/problem.hpp"
#include "plan/problem.hpp"

namespace tensorop {

/// A scale and a bias of one type and size. Flat index i takes their element i / period, modulo the size.
struct Affine {
  Tensor scale;
  Tensor bias;
  std::int64_t period = 1;
};

/// Rescales [outer, length, inner] by statistics of its middle axis. Reads: input. Writes: output.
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
  /// If given, `standardize` takes these, which repeat along `outer`, in place of the input's own.
  std::vector<double> means;
  std::vector<double> variances;
  std::int64_t window = 1;
  double alpha = 0;
  double beta = 0;
  std::optional<Unsharded> unsharded;
  bool given_totals = false;  ///< If so, it also reads the totals of normalize.hpp; needs `unsharded`.
};

std::vector<Choice> choices(const NormalizeProblem& problem, const Limits& limits);
void emit(const NormalizeProblem& problem, const Choice& choice, Destination& to);
void add_stages(const NormalizeProblem& problem, const Operands& operands, Sharder& sharder);

}  // namespace tensorop

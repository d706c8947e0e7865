#pragma once

#include <cstdint>
#include <vector>

#include "plan/problem.hpp"

namespace tensorop {

/// Discrete Fourier transforms of frames along the second axis of [outer, samples, inner, parts], which give
/// [outer, frames, bins, inner, 2]. Samples beyond the last are zeros. Reads: signal, perhaps a window.
/// Writes: bins.
struct FourierProblem {
  DType dtype = DType::f32;
  std::int64_t outer = 1;
  std::int64_t samples = 1;
  std::int64_t inner = 1;
  int parts = 1;  ///< 2 for a complex signal.
  std::int64_t length = 1;
  std::int64_t bins = 1;  ///< The first so many are kept.
  bool inverse = false;
  bool mirrored =
      false;  ///< Whether the signal is half of a real one's spectrum; the result then has one part.
  std::int64_t frames = 1;
  std::int64_t hop = 1;
  bool has_window = false;
};

std::vector<Choice> choices(const FourierProblem& problem, const Features& features);
void emit(const FourierProblem& problem, const Choice& choice, Destination& to);
void add_stages(const FourierProblem& problem, const Operands& operands, Sharder& sharder);

}  // namespace tensorop

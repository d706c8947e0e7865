#pragma once

// Split-K and the stores, for the kernels that include gemm_epilogue.inc.

#include "families/gemm/contraction.hpp"

namespace tensorop {

/// Split-K: a launch sums `splits` ranges of `length` side by side, and the next adds to those.
struct SplitK {
  std::int64_t splits = 1;
  std::int64_t length = 1;
  std::int64_t launches = 1;

  /// Into about `wanted_splits`, each a multiple of `step`, and none longer than `longest`.
  SplitK(std::int64_t k, std::int64_t wanted_splits, std::int64_t step, std::int64_t longest);
};

/// The most columns that one aligned store can hold, up to `most`.
int output_lanes(const Contraction& gemm, const SplitK& split_k, int most);

/// What the buffers of A and B are arrays of.
using OperandTypes = std::array<std::string_view, 2>;

/// Gives a launch what gemm_epilogue.inc expects, and adds it to the plan as often as K needs.
void add_gemm_launches(const Contraction& gemm, const SplitK& split_k, int lanes, OperandTypes operand_types,
                       LaunchBuilder launch, std::int64_t groups, Destination& to,
                       std::int64_t scratch_words = 0, bool prefetches = false);

}  // namespace tensorop

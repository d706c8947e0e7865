#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "ops/operation.hpp"
#include "tensor/tensor.hpp"

namespace tensorop {

/// An element passes within `ulp`, if that is set, or where |actual - expected| <= atol + rtol |expected|.
struct Tolerance {
  double atol = 0;
  double rtol = 0;
  std::optional<std::uint64_t> ulp;
};

/// What a user stated, by flags or in a case.
struct StatedTolerance {
  std::optional<double> atol;
  std::optional<double> rtol;
  std::optional<std::uint64_t> ulp;

  /// These, with `weaker` filling the gaps.
  [[nodiscard]] StatedTolerance over(const StatedTolerance& weaker) const;
  /// These, with `defaults` filling the gaps; but `ulp` on its own is the whole tolerance.
  [[nodiscard]] Tolerance or_defaults(const Tolerance& defaults) const;
};

/// For results of `type` computed from `sum_length` terms, none larger than `largest_term`.
Tolerance default_tolerance(DType type, std::int64_t sum_length, double largest_term);

/// Where the expected values come from.
enum class Answer { reference, golden };

/// What is stated, with the operation's defaults for the rest. May read the inputs, to learn their magnitude.
Tolerance tolerance_for(const Operation& operation, int output, std::span<const Tensor> inputs,
                        const StatedTolerance& stated = {}, Answer answer = Answer::reference);

/// "exact", "atol 1e-06, rtol 0.001".
std::string describe(const Tolerance& tolerance);

}  // namespace tensorop

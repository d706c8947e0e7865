#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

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

  Tolerance least = {};  ///< What the defaults for floats are widened to, where they are narrower.

  /// These, with `weaker` filling the gaps.
  [[nodiscard]] StatedTolerance over(const StatedTolerance& weaker) const;
  /// These, with `defaults` filling the gaps; but `ulp` on its own is the whole tolerance.
  [[nodiscard]] Tolerance or_defaults(const Tolerance& defaults) const;
};

/// For results of `type` computed from `sum_length` terms that do not cancel.
Tolerance default_tolerance(DType type, std::int64_t sum_length);

/// Where the expected values come from.
enum class Against { reference, golden };

/// What one output of an operation is allowed: what is stated, with the defaults for the rest.
class Allowance {
 public:
  Allowance(const Operation& operation, int output, const StatedTolerance& stated, Against against);

  /// What every element is allowed.
  [[nodiscard]] const Tolerance& common() const { return common_; }

  /// The `atol` of each of the answer's elements, or nothing where they all have the common one.
  [[nodiscard]] std::vector<double> atols(const reference::Answer& answer) const;

 private:
  Tolerance common_;
  std::optional<reference::Roundoffs> roundoffs_;
  double relative_ = 0;  // How much of a bound the default rtol covers.
};

/// "exact", "atol 1e-06, rtol 0.001".
std::string describe(const Tolerance& tolerance, bool atol_varies = false);

}  // namespace tensorop

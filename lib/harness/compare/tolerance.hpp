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

  [[nodiscard]] bool any() const { return atol || rtol || ulp || least.atol > 0 || least.rtol > 0; }
  /// Whether each element's own bound still stands in for `atol`.
  [[nodiscard]] bool keeps_bounds() const { return !atol && (!ulp || rtol); }
  /// These, with `weaker` filling the gaps.
  [[nodiscard]] StatedTolerance over(const StatedTolerance& weaker) const;
  /// These, with `defaults` filling the gaps; but `ulp` on its own is the whole tolerance.
  [[nodiscard]] Tolerance or_defaults(const Tolerance& defaults) const;
};

/// For results of `type` computed from `sum_length` terms that do not cancel.
Tolerance default_tolerance(DType type, std::int64_t sum_length);

/// Where the expected values come from.
enum class Against {
  reference,
  golden,
  /// A golden some nodes later. The worst cases of many nodes do not coincide, so these bounds are of errors
  /// that add up like a random walk.
  later_golden
};

/// The error of scale that all elements of another implementation's result may honestly share, as when it
/// adds many nearly equal terms one after the other.
double forgiven_gain(DType type);

/// What one output of an operation is allowed: what is stated, with the defaults for the rest.
class Allowance {
 public:
  Allowance(const Operation& operation, int output, const StatedTolerance& stated, Against against);

  /// What every element is allowed.
  [[nodiscard]] const Tolerance& common() const { return common_; }

  /// The `atol` of each of the answer's elements, or nothing where they all have the common one.
  [[nodiscard]] std::vector<double> atols(const reference::Answer& answer) const;

  /// Where the error is also judged as a whole, the error of scale that all elements may share.
  [[nodiscard]] const std::optional<double>& shared_error() const { return shared_error_; }

  /// Whether the whole may differ by the noise of 8-bit activations.
  [[nodiscard]] bool is_noisy() const { return is_noisy_; }

 private:
  bool is_noisy_ = false;
  std::optional<double> shared_error_;
  Tolerance common_;
  std::optional<reference::Roundoffs> roundoffs_;
  double relative_ = 0;  // How much of a bound the default rtol covers.
};

/// "exact", "atol 1e-06, rtol 0.001".
std::string describe(const Tolerance& tolerance, bool atol_varies = false);

}  // namespace tensorop

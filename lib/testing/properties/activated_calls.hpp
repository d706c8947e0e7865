#pragma once

// Calls of each operator that can take an activation, with a row of the table of formulas as that activation.

#include <string>
#include <vector>

#include "backend/device_info.hpp"
#include "families/map/formula_table.hpp"
#include "ops/operation.hpp"

namespace tensorop {

/// A call whose sums are exact in its result's type, so that the activation's is the only error.
struct ActivatedCall {
  std::string name;
  Operation operation;
  std::vector<Tensor> inputs;
  Tensor expected;  ///< The reference's function of that name, of the reference's answer to the plain call.
  std::string candidate;

  /// Empty if a result is as expected, and otherwise the first element that is not.
  [[nodiscard]] std::string mismatch(const Tensor& result) const;
};

/// `call` is a product, a convolution, an `rnn` of one step, or a `cast` that stands for `map`.
ActivatedCall activated_call(const std::string& call, const Formula& row);

/// Each activation with one of the device's kernels whose names contain `kernels`. They take turns, since
/// each pair is a program to compile; with TENSOROP_EVERY_EPILOGUE in the environment, there is every pair.
std::vector<ActivatedCall> epilogue_calls(const DeviceInfo& device, std::string_view kernels = "");

}  // namespace tensorop

#pragma once

#include <span>

#include "harness/compare/compare.hpp"
#include "ops/operation.hpp"

namespace tensorop {

/// The reference's answer for a whole output, computed on all cores.
Tensor reference_output(const Operation& operation, std::span<const Tensor> inputs, int output);

/// Compares `piece`, which stands at the flat index `first` in an output, with the reference, and adds the
/// result to `comparison`. Uses all cores, and holds little of the reference's answer at a time.
void verify_piece(Comparison& comparison, const Operation& operation, std::span<const Tensor> inputs,
                  int output, std::int64_t first, const Tensor& piece);

/// Compares a whole output with the reference.
Comparison verify(const Operation& operation, std::span<const Tensor> inputs, int output,
                  const Tensor& actual, const Tolerance& tolerance);

}  // namespace tensorop

#pragma once

// Preconditions on values that the host has. A session checks the others on its device.

#include <optional>

#include "io/tensor_reader.hpp"
#include "ops/operation.hpp"
#include "runtime/value.hpp"

namespace tensorop {

/// The position of the first element that is not valid.
std::optional<std::int64_t> first_invalid(const ValidValues& valid, const TensorReader& input);

/// An operation that writes the position of the first element that breaks a precondition, as an i32; or a
/// greater number.
Operation search_for(const Precondition& precondition, const TensorInfo& input);

/// What the precondition refuses the input with, if it does.
std::optional<Error> refusal_of(const Precondition& precondition, const TensorReader& input);

/// Throws the refusal of any that the reference has too, which would otherwise read beyond a tensor.
void require_valid_values(const Operation& operation, std::span<const Value> inputs);

}  // namespace tensorop

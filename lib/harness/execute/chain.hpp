#pragma once

// Operators in a row, each of which takes the first output of the one before.

#include "harness/cases/request.hpp"

namespace tensorop {

/// What the step after `index` is opened with. It has no data.
TensorSource result_of_step(std::size_t index, const TensorInfo& info);

/// Opens a step, and names it in an error.
OpenRequest open_step(std::span<const Request> steps, std::size_t index,
                      const std::optional<TensorInfo>& before);

/// Opens the steps from headers alone, up to one whose shape depends on the data; or past it with its upper
/// bound.
std::vector<OpenRequest> open_steps(std::span<const Request> steps, bool with_upper_bounds);

/// The same error, saying which step it is from.
Error naming_step(const Error& error, std::size_t index);

}  // namespace tensorop

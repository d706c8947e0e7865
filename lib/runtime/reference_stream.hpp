#pragma once

// Runs the host reference a block of an output at a time.

#include <cstdint>
#include <span>

#include "runtime/stream.hpp"

namespace tensorop {

/// A copy whose reference does not go over a long line again for each block. It serves one output of one set
/// of inputs, which must not change.
Operation remembering_lines(Operation operation);

/// How many elements of an output to ask the reference for at a time, within `memory` for their values.
std::int64_t reference_block(const Operation& operation, int output, std::int64_t memory);

/// Writes the reference's answer for one output, on all cores.
void stream_reference(const Operation& operation, std::span<const Tensor> inputs, int output, Store& store,
                      std::int64_t memory = INT64_MAX, const ProgressReport& progress = {});

}  // namespace tensorop

#pragma once

#include <span>

#include "ops/operation.hpp"

namespace tensorop {

/// Reads `inputs`, which must outlive it, only when asked.
Magnitudes magnitudes_of(std::span<const Tensor> inputs);

}  // namespace tensorop

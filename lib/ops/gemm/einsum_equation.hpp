#pragma once

#include <span>
#include <string_view>

#include "reference/einsum.hpp"

namespace tensorop {

/// Reads NumPy's notation, and checks it against the operands.
reference::Einsum parse_einsum(std::string_view equation, std::span<const TensorInfo> inputs);

}  // namespace tensorop

#pragma once

#include <cstdint>
#include <string>

#include "io/source.hpp"

namespace tensorop {

/// Opens "rand:TYPE:SHAPE" or "rand:TYPE:SHAPE:LOW..HIGH".
/// docs/tensors.md defines the values. Users' goldens depend on them, so they must never change.
TensorSource open_random(const std::string& text, std::uint64_t seed, int position);

}  // namespace tensorop

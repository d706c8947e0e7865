#pragma once

#include "ops/composer.hpp"

namespace tensorop {

/// The product of [matrices or 1, rows, depth] and [matrices or 1, depth, columns], of one integer type. It
/// wraps.
Lowered multiply_integers(Composer& composer, const Lowered& a, const Lowered& b);

}  // namespace tensorop

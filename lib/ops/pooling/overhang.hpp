#pragma once

#include "ops/operation.hpp"

namespace tensorop {

/// The parameters of an average pool that has the same windows, and as padding what ceil mode lets them
/// overhang. With count_include_pad, it divides by the whole window.
Json with_overhang_as_padding(const Operation& pool);

}  // namespace tensorop

#pragma once

#include "families/window/problem.hpp"

namespace tensorop {

/// Some outputs of a sliding window as an axis of their own, which starts at the input position `first`.
struct Halo {
  WindowAxis axis;
  std::int64_t first = 0;
};

Halo halo_of(const WindowAxis& axis, Range outputs);

}  // namespace tensorop

#pragma once

#include "families/copy/problem.hpp"

namespace tensorop {

constexpr bool is_padded(const CopyAxis& axis) {
  return axis.extent != axis.source_extent || axis.pad_before != 0;
}

/// All but the last.
inline std::span<const CopyAxis> outer_axes(const CopyProblem& problem) {
  return std::span(problem.axes).first(problem.axes.size() - 1);
}

/// The same copy with as few axes as it can have, and at least one. Its elements are as wide as they can be
/// up to 4 bytes, and no wider; its `fill` is repeated to 64 bits.
CopyProblem simplified(CopyProblem problem);

/// The position on the source's axis that an output position reads; -1 for the constant.
std::int64_t source_position(const CopyAxis& axis, Border border, std::int64_t position);

}  // namespace tensorop

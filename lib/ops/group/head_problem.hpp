#pragma once

// What a group may change in the problem that ends its first step.

#include "families/gemm/problem.hpp"
#include "ops/group/group.hpp"

namespace tensorop {

/// The problem, reading one of its operands from where a view of a tensor of so many elements has it. Nothing
/// if its kernels cannot.
std::optional<Problem> reading_view(const Problem& problem, std::size_t read, const StridedView& view,
                                    std::int64_t source_elements);

/// A product or a convolution with these hints; any other problem as it is.
Problem with_hints(const Problem& problem, const GemmHints& hints);

}  // namespace tensorop

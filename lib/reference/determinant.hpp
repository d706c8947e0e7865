#pragma once

#include "reference/answer.hpp"

namespace tensorop::reference {

/// Of each matrix in the last two axes.
Answer determinants(const Tensor& input, Range range);

}  // namespace tensorop::reference

#pragma once

#include <map>
#include <span>

#include "reference/answer.hpp"

namespace tensorop::reference {

/// One for each axis.
using Labels = std::vector<int>;

struct Einsum {
  /// Multiplies what there is so far by an operand, and sums over all labels but those that are kept.
  struct Step {
    int operand = 0;
    Labels kept;
  };

  std::vector<Labels> operands;
  Labels output;
  std::map<int, std::int64_t> extents;  ///< An operand that has 1 instead broadcasts.
  std::vector<Step> steps;

  [[nodiscard]] Shape shape_of(const Labels& labels) const;
};

/// Integers wrap. With three operands or more, a range may cost as much as the whole.
Answer einsum(const Einsum& form, std::span<const Tensor> inputs, Range range);

}  // namespace tensorop::reference

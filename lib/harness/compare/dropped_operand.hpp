#pragma once

// A small operand, such as a bias beside large sums, can go missing within every element's bound. It shows in
// the whole, since each error is then just what that operand would have added.

#include <optional>

#include "runtime/host_reference.hpp"

namespace tensorop {

struct DroppedOperand {
  int input = 0;
  bool is_certain = false;   ///< Whether so many elements show it that no chance could.
  std::string earlier_node;  ///< Whose input it is, if not the output's own operation's.
};

/// Whether an input could go missing within the bounds.
bool may_hide(const Operation& operation, int input);

/// What an operand is when it does nothing: ones if it is nearer to those, as a scale is, and else zeros.
Tensor neutral_operand(const Tensor& operand);

/// An input after the first whose absence from one side would explain how `actual` differs from the golden,
/// or else from the reference. It tries a sample.
std::optional<DroppedOperand> find_dropped_operand(HostReference& reference, int output,
                                                   const TensorReader& actual,
                                                   const std::optional<TensorReader>& golden);

}  // namespace tensorop

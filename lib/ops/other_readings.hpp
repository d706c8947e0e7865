#pragma once

// Where ONNX's own goldens and ONNX Runtime disagree, an operator follows ONNX. A golden that fails may have
// been made under the other reading.

#include <optional>

#include "ops/operation.hpp"

namespace tensorop {

struct OtherReading {
  Operation operation;  ///< On the same inputs.
  std::string meaning;  ///< Whose it is, and how it differs.
};

std::optional<OtherReading> other_reading(const Operation& operation);

}  // namespace tensorop

#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "plan/problem.hpp"

namespace tensorop {

/// Each output position along an axis is a weighted sum of `taps` input positions.
struct ResizeAxis {
  std::size_t axis = 0;
  std::int64_t taps = 1;
  std::vector<std::int64_t> positions;     ///< [outputs, taps]; all -1 for an output outside the input.
  std::vector<double> weights;             ///< [outputs, taps]
  std::optional<double> unsharded_growth;  ///< Outputs over inputs, of the axis that this one was cut from.

  [[nodiscard]] std::int64_t outputs() const { return std::ssize(positions) / taps; }
};

/// Resamples one or more axes, which are listed in order. Reads: input. Writes: output.
struct ResizeProblem {
  TensorInfo input;
  std::vector<ResizeAxis> axes;
  bool interpolate = true;  ///< Otherwise there is one tap, and elements are only moved.
  Bits outside = 0;
  bool truncates = false;  ///< Whether integers are rounded towards zero, and not to even.
};

std::vector<Choice> choices(const ResizeProblem& problem, const Limits& limits);
void emit(const ResizeProblem& problem, const Choice& choice, Destination& to);
void add_stages(const ResizeProblem& problem, const Operands& operands, Sharder& sharder);

}  // namespace tensorop

#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "plan/problem.hpp"

namespace tensorop {

struct ResizeTap {
  std::int64_t position = -1;  ///< In the input; -1 for an output that lies outside it.
  double weight = 0;
};

/// Each output position along an axis is a weighted sum of `taps` input positions. They are worked out when
/// they are needed, since a long axis has more of them than it has data.
struct ResizeAxis {
  std::size_t axis = 0;
  std::int64_t taps = 1;
  Range outputs{0, 1};           ///< Of the whole axis, or of a shard's part of it.
  std::int64_t first_input = 0;  ///< Where a shard's input begins.
  double growth = 1;             ///< Outputs over inputs, of the whole axis.
  bool is_long = false;          ///< Whether the whole axis has more than `most_planned_taps`.
  /// Replaces a list with the taps of one output. Safe from several threads.
  std::function<void(std::int64_t output, std::vector<ResizeTap>&)> list_taps;
  /// At least one input position, and all that these outputs read.
  std::function<Range(Range outputs)> inputs_of;
};

/// Up to here, as for any image, an axis's taps are a part of the plan. More are work that grows with the
/// data, which every run does and is timed for.
inline constexpr std::int64_t most_planned_taps = 1 << 17;

/// Resamples one or more axes, which are listed in order. Reads: input. Writes: output.
struct ResizeProblem {
  TensorInfo input;
  std::vector<ResizeAxis> axes;
  bool interpolate = true;  ///< Otherwise there is one tap, and elements are only moved.
  Bits outside = 0;
  bool truncates = false;   ///< Whether integers are rounded towards zero, and not to even.
  bool overshoots = false;  ///< Whether some weights are negative, so that a result can exceed every input.
};

std::vector<Choice> choices(const ResizeProblem& problem, const Features& features);
void emit(const ResizeProblem& problem, const Choice& choice, Destination& to);
void add_stages(const ResizeProblem& problem, const Operands& operands, Sharder& sharder);

}  // namespace tensorop

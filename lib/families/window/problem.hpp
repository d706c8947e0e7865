#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "families/reduce/problem.hpp"
#include "plan/problem.hpp"

namespace tensorop {

struct WindowAxis {
  std::int64_t input = 1;
  std::int64_t output = 1;
  std::int64_t kernel = 1;
  std::int64_t stride = 1;
  std::int64_t dilation = 1;
  std::int64_t pad_before = 0;
  std::int64_t pad_after = 0;  ///< As declared, without ceil mode's overhang.

  bool operator==(const WindowAxis&) const = default;
};

/// How many input positions a run of windows covers.
constexpr std::int64_t reach(const WindowAxis& axis, std::int64_t windows) {
  return (windows - 1) * axis.stride + (axis.kernel - 1) * axis.dilation + 1;
}

/// Slides a window over an input of [planes, axes..., channels]. Every window holds an input element.
/// Reads: input. Writes: output, and indices for max_with_index.
struct WindowProblem {
  DType dtype = DType::f32;
  Reducer reducer;
  std::int64_t planes = 1;
  std::vector<WindowAxis> axes;  ///< One to three.
  std::int64_t channels = 1;
  bool count_padding = false;         ///< Whether a mean's divisor includes declared padding.
  bool column_major_indices = false;  ///< Whether indices run over `axes` in reverse order.
};

/// The same pool as a reduction, if its one window is the whole plane.
std::optional<ReduceProblem> as_reduction(const WindowProblem& pool);

std::vector<Choice> choices(const WindowProblem& problem, const Features& features);
void emit(const WindowProblem& problem, const Choice& choice, Destination& to);
void add_stages(const WindowProblem& problem, const Operands& operands, Sharder& sharder);

}  // namespace tensorop

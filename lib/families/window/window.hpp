#pragma once

// What the window family's variants share.

#include <array>

#include "families/reduce/problem.hpp"
#include "families/reduce/reducers.hpp"
#include "families/window/problem.hpp"
#include "plan/launch_builder.hpp"
#include "plan/plan.hpp"

namespace tensorop {

/// Keeps sums accurate, and a work item far from any driver's limit on loops.
inline constexpr std::int64_t taps_a_launch = 1024;

struct WindowPatch : LaunchSettings {
  int rows = 1;
  int columns = 1;
  KERNEL_SETTINGS("window_patch", rows, columns)
};

struct WindowTiles : LaunchSettings {
  int values = 0;  ///< That a tile has room for.
  int down = 1;    ///< Outputs in a run along Y.
  int across = 1;
  KERNEL_SETTINGS("window_tile", values, down, across)
};

struct WindowGeneral : LaunchSettings {
  KERNEL_SETTINGS("window_general")
};

/// Weights that make a sum over windows a depthwise convolution: [planes, channels, taps], and then a bias
/// for each of those. Only window_patch takes them.
struct Filters {
  std::int64_t planes = 1;  ///< After so many, they repeat.
  bool has_bias = false;
};

/// A WindowProblem with exactly three axes.
struct Window {
  explicit Window(const WindowProblem& problem, std::optional<Filters> weights = std::nullopt);

  DType dtype;
  Reducer reducer;
  std::int64_t planes;
  WindowAxis z;
  WindowAxis y;
  WindowAxis x;
  std::int64_t channels;
  bool count_padding;
  bool column_major_indices;
  std::optional<Filters> filters;

  [[nodiscard]] std::array<WindowAxis, 3> axes() const { return {z, y, x}; }
  [[nodiscard]] std::int64_t taps() const { return z.kernel * y.kernel * x.kernel; }
  [[nodiscard]] std::int64_t outputs() const { return planes * z.output * y.output * x.output * channels; }
  /// About how many windows of one plane an input element is in.
  [[nodiscard]] std::int64_t overlap() const { return x.kernel * y.kernel / x.stride / y.stride; }
  /// Whether it is large enough to have its extents compiled in, which costs a compile for each shape.
  [[nodiscard]] bool worth_own_program() const { return outputs() >= (1 << 24); }
  [[nodiscard]] bool has_depth() const { return z.input > 1 || z.output > 1 || z.kernel > 1; }
  [[nodiscard]] int result_bytes() const { return size_of(reducer.result.value_or(dtype)); }
  [[nodiscard]] bool has_indices() const { return reducer.kind == Reducer::Kind::max_with_index; }
  [[nodiscard]] ReducerKernel reducer_kernel() const {
    return {reducer, dtype, taps(), taps() <= taps_a_launch};
  }
};

void require_indexable(const Window& window);

/// The reducer, the per-axis arguments, and after the output the buffers of the input and any indices.
void describe_window(const Window& window, int input_lanes, LaunchBuilder& launch, const Destination& to);

/// TAPS_, STRIDE_ and DILATION_ X and Y.
void compile_window_in(const Window& window, LaunchBuilder& launch);

/// A variant's choices, its best guess first; none where it does not apply.
std::vector<Choice> patch_choices(const Window& window, const Features& features);
std::vector<Choice> tile_choices(const Window& window, const Features& features);

/// Whether window_patch would have to store parts of words with atomics.
bool patch_needs_atomics(const Window& window, const WindowPatch& kernel, const Features& features);

void emit_window(const Window& window, const WindowPatch& kernel, Destination& to);
void emit_window(const Window& window, const WindowTiles& kernel, Destination& to);

}  // namespace tensorop

#include "families/window/window.hpp"

#include <algorithm>
#include <functional>
#include <optional>

#include "plan/arithmetic.hpp"

namespace tensorop {
namespace {

// From here on, going over one axis after the other saves more than local memory costs.
constexpr std::int64_t min_overlap_for_tiles = 49;

// A processor's compiler takes a second or more over each unrolled window. The general kernel is one program
// for all of them, and several times slower, which below this costs less than 0.1 ms.
constexpr std::int64_t min_steps_to_unroll = 1 << 13;

// Drops what has no effect, which may be too large for a kernel's integers.
WindowAxis tidied(WindowAxis axis) {
  if (axis.kernel == 1) axis.dilation = 1;
  if (axis.output == 1) axis.stride = 1;
  return axis;
}

void emit_window(const Window& window, const WindowGeneral& kernel, Destination& to) {
  std::int64_t taps = 1;
  for (const WindowAxis& axis : window.axes())
    taps *= std::min(axis.kernel, divide_up(axis.input, axis.dilation));
  LaunchBuilder launch(kernel);
  launch.writes_chunks("output", to.writes[0], window.result_bytes(), 1);
  describe_window(window, 1, launch, to);
  launch.define_flag("COLUMN_MAJOR", window.column_major_indices);
  launch.define("TAPS_A_LAUNCH", taps_a_launch);
  launch.define_flag("CARRY", taps > taps_a_launch);
  if (taps > taps_a_launch)
    launch.writes("carried",
                  to.plan.add_temporary({window.outputs() * window.reducer_kernel().accumulator_bytes()}),
                  "Acc");
  launch.argument("items", window.outputs());
  launch.divisor("channels", window.channels);
  for (std::int64_t first = 0; first < taps; first += taps_a_launch) {
    LaunchBuilder next = launch;
    next.argument("first_tap", first);
    to.plan.launches.push_back(next.for_items(window.outputs()));
  }
}

}  // namespace

std::optional<ReduceProblem> as_reduction(const WindowProblem& pool) {
  if (pool.column_major_indices && pool.axes.size() > 1) return std::nullopt;
  std::int64_t taps = 1;
  for (const WindowAxis& axis : pool.axes) {
    if (axis.output != 1 || axis.pad_before != 0 || axis.kernel != axis.input || reach(axis, 1) != axis.input)
      return std::nullopt;
    taps *= axis.kernel;
  }
  return ReduceProblem{pool.dtype, pool.reducer, pool.planes, taps, pool.channels};
}

Window::Window(const WindowProblem& problem, std::optional<Filters> weights)
    : dtype(problem.dtype),
      reducer(problem.reducer),
      planes(problem.planes),
      channels(problem.channels),
      count_padding(problem.count_padding),
      column_major_indices(problem.column_major_indices && has_indices() && problem.axes.size() > 1),
      filters(weights) {
  const std::size_t rank = problem.axes.size();
  x = tidied(problem.axes[rank - 1]);
  if (rank > 1) y = tidied(problem.axes[rank - 2]);
  if (rank > 2) z = tidied(problem.axes[rank - 3]);
  // Planes of one row are the rows of one plane, and a work item can take several of those.
  if (rank == 1 && !filters) y.input = y.output = std::exchange(planes, 1);
}

void require_indexable(const Window& window) {
  std::int64_t taps = 1;
  for (const WindowAxis& axis : window.axes()) {
    require_indexable(std::max(reach(axis, axis.output), axis.pad_before + axis.input + axis.pad_after));
    taps *= axis.kernel;
    require_indexable(taps);
  }
  require_indexable(window.planes * window.z.input * window.y.input * window.x.input * window.channels);
  require_indexable(window.outputs());
}

void describe_window(const Window& window, int input_lanes, LaunchBuilder& launch, const Destination& to) {
  const auto along_axes = [&](auto field) {
    return std::array<std::int64_t, 3>{std::invoke(field, window.z), std::invoke(field, window.y),
                                       std::invoke(field, window.x)};
  };
  const auto count_from = [&](const WindowAxis& axis) { return window.count_padding ? -axis.pad_before : 0; };
  const auto count_to = [&](const WindowAxis& axis) {
    return axis.input + (window.count_padding ? axis.pad_after : 0);
  };
  const bool divides =
      window.reducer.kind == Reducer::Kind::mean || window.reducer.kind == Reducer::Kind::root_mean_square;
  const bool whole_windows = std::ranges::all_of(window.axes(), [&](const WindowAxis& axis) {
    return -axis.pad_before >= count_from(axis) &&
           reach(axis, axis.output) - axis.pad_before <= count_to(axis);
  });

  launch.reads_chunks("input", to.reads[0], size_of(window.dtype), input_lanes);
  window.reducer_kernel().define(launch, to.features);
  if (window.reducer_kernel().needs_fallback() || window.filters)
    launch.argument("pixel_size", window.channels);
  if (window.has_indices()) {
    launch.define("INDICES", 1);
    launch.writes("indices", to.writes[1], "uint2");
  }
  launch.define_flag("WHOLE_WINDOWS", whole_windows || !divides);
  launch.divisors("input", along_axes(&WindowAxis::input));
  launch.divisors("output", along_axes(&WindowAxis::output));
  launch.arguments("taps", along_axes(&WindowAxis::kernel));
  launch.arguments("stride", along_axes(&WindowAxis::stride));
  launch.arguments("dilation", along_axes(&WindowAxis::dilation));
  launch.arguments("pad", along_axes(&WindowAxis::pad_before));
  launch.arguments("count_from", along_axes(count_from));
  launch.arguments("count_to", along_axes(count_to));
}

void compile_window_in(const Window& window, LaunchBuilder& launch) {
  for (const auto& [suffix, axis] : {std::pair<std::string, WindowAxis>("X", window.x), {"Y", window.y}}) {
    launch.define("TAPS_" + suffix, axis.kernel);
    launch.define("STRIDE_" + suffix, axis.stride);
    launch.define("DILATION_" + suffix, axis.dilation);
  }
}

std::vector<Choice> choices(const WindowProblem& problem, const Features& features) {
  const Window window(problem);
  require_indexable(window);
  if (const auto reduction = as_reduction(problem)) return choices(*reduction, features);

  std::vector<Choice> result = patch_choices(window, features);
  const std::vector<Choice> tiles = tile_choices(window, features);
  const bool prefer_tiles = result.empty() || window.overlap() >= min_overlap_for_tiles ||
                            patch_needs_atomics(window, result.front().as<WindowPatch>(), features);
  result.insert(prefer_tiles ? result.begin() : result.end(), tiles.begin(), tiles.end());
  const Choice general = WindowGeneral{groups_of(256, features)};
  result.push_back(general);
  add_launch_variations(result, Choice(result.front()), features);
  if (features.serial_items && window.outputs() * window.taps() < min_steps_to_unroll) {
    result.insert(result.begin(), general);
  }
  return result;
}

void emit(const WindowProblem& problem, const Choice& choice, Destination& to) {
  const Window window(problem);
  if (const auto reduction = as_reduction(problem)) return emit(*reduction, choice, to);
  KernelTable<WindowPatch, WindowTiles, WindowGeneral>::visit(
      choice, [&](const auto& kernel) { emit_window(window, kernel, to); });
}

}  // namespace tensorop

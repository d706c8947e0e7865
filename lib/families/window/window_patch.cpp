#include <algorithm>
#include <bit>

#include "families/copy/problem.hpp"
#include "families/window/window.hpp"
#include "plan/arithmetic.hpp"

namespace tensorop {
namespace {

// These bound a work item's registers, and the length of its unrolled code.
constexpr std::int64_t max_output_words = 32;
constexpr std::int64_t max_row_values = 96;
constexpr std::int64_t max_patch_steps = 1200;
constexpr std::int64_t max_depth_taps = 16;
constexpr std::int64_t max_weights = 100;

// A work item's share, and the widest aligned accesses that it allows.
struct Patch {
  int rows = 1;
  int columns = 1;
  int channels = 1;
  bool whole_pixels = true;
  int input_lanes = 1;
  int output_lanes = 1;
};

// A small depthwise convolution lasts as long as one work item does, so those are made many and short.
bool is_latency_bound(const Window& window) {
  return window.filters && window.channels > 4 && window.outputs() <= 1 << 19;
}

Patch shape_patch(const Window& window, int rows, int columns) {
  const int size = window.result_bytes();
  Patch patch{rows, columns, widest_lanes(size, window.channels)};
  if (window.filters) {
    const int most = floor_power_of_two(max_weights / window.x.kernel / window.y.kernel);
    patch.channels = std::min(patch.channels, std::max(most, 4 / size));
  }
  if (is_latency_bound(window) && rows * columns == 1)
    patch.channels = std::min(patch.channels, std::max(window.outputs() <= 1 << 18 ? 2 : 4, 4 / size));
  if (window.channels > 4 && patch.channels != window.channels) {
    patch.whole_pixels = false;
    patch.input_lanes = patch.output_lanes = patch.channels;
    return patch;
  }
  patch.channels = static_cast<int>(window.channels);
  patch.input_lanes =
      widest_lanes(size, std::gcd(window.x.input, columns * window.x.stride) * window.channels);
  patch.output_lanes = widest_lanes(size, std::gcd(window.x.output, columns) * window.channels);
  return patch;
}

bool fits(const Window& window, const Patch& patch) {
  const std::int64_t width = std::int64_t{patch.columns} * patch.channels;
  const std::int64_t row_values = reach(window.x, patch.columns) * patch.channels;
  const std::int64_t rows = reach(window.y, patch.rows);
  if (row_values > max_row_values || rows > max_row_values) return false;
  const std::int64_t words = window.reducer_kernel().accumulator_bytes() / 4;
  const std::int64_t steps =
      window.filters ? rows * row_values + patch.rows * width * window.y.kernel * window.x.kernel / 2
                     : rows * (row_values + width * window.x.kernel) + patch.rows * width * window.y.kernel;
  return patch.rows * width * words <= max_output_words && steps * words * words <= max_patch_steps;
}

// Enough columns for the widest loads that the rows allow. Where those are single elements, neighbours read
// side by side, and a second column pays only by sharing taps.
int default_columns(const Window& window) {
  const int size = window.result_bytes();
  const Patch single = shape_patch(window, 1, 1);
  if (!single.whole_pixels)
    return window.filters || (single.channels * size == 16 && window.x.stride == 1) ? 2 : 1;
  const int widest = widest_lanes(size, window.x.input * window.channels);
  int columns = window.x.kernel > 3 * window.x.stride ? 2 : 1;
  while (shape_patch(window, 1, columns).input_lanes < widest) columns *= 2;
  return columns;
}

// Enough rows to have about 64 bytes in flight, and to share the input rows that windows have in common.
std::int64_t default_rows(const Window& window, int columns) {
  const int channels = shape_patch(window, 1, columns).channels;
  const std::int64_t bytes = columns * window.x.stride * window.y.stride * channels * size_of(window.dtype);
  const std::int64_t sharing = 2 * (window.y.kernel / window.y.stride - 1);
  return std::clamp<std::int64_t>(std::max(64 / bytes, sharing), 1, 8);
}

// Channels-last work items each have a filter of their own. A long one fills the registers, unless the patch
// is low.
bool has_long_filters(const Window& window, const Patch& patch, const Features& features) {
  return window.filters && !patch.whole_pixels && window.taps() > 9 && features.gpu;
}

// With many pixels, a launch that transposes such filters costs less than the scattered reads.
bool wants_weights_by_tap(const Window& window, const Patch& patch, const Features& features) {
  constexpr std::int64_t fewest_products = 1 << 24;
  return has_long_filters(window, patch, features) && !window.has_depth() &&
         window.outputs() * window.taps() >= fewest_products;
}

ValueId weights_by_tap(const Window& window, Destination& to) {
  const std::int64_t taps = window.taps();
  const int size = size_of(window.dtype);
  const ValueId copy = to.plan.add_temporary({taps * window.channels * size});
  emit_part(
      CopyProblem{
          size, taps * window.channels, 0, {{taps, 1, taps}, {window.channels, taps, window.channels}}},
      to.reads[1], copy, to);
  return copy;
}

void describe_filters(const Window& window, const Patch& patch, LaunchBuilder& launch, Destination& to) {
  const int size = size_of(window.dtype);
  const bool by_tap = wants_weights_by_tap(window, patch, to.features);
  launch.reads_chunks("weights", by_tap ? weights_by_tap(window, to) : to.reads[1], size,
                      window.has_depth() ? 1 : widest_lanes(size, patch.channels));
  if (window.filters->has_bias) launch.reads("bias", to.reads[2]);
  launch.define("WEIGHTS_BY_TAP", by_tap ? window.channels / patch.channels : 0);
  launch.define("FILTER_TAPS", window.taps());
  launch.define_flag("BIAS", window.filters->has_bias);
  launch.divisor("filter_planes", window.filters->planes);
}

}  // namespace

std::vector<Choice> patch_choices(const Window& window, const Features& features) {
  if (window.column_major_indices || window.z.kernel > max_depth_taps ||
      std::max(window.x.stride, window.y.stride) > max_row_values) {
    return {};
  }
  std::vector<Choice> result;
  const auto offer = [&](std::int64_t most_rows, int columns) {
    const auto rows = static_cast<int>(even_piece(window.y.output, most_rows));
    const Patch patch = shape_patch(window, rows, columns);
    if (!fits(window, patch)) return;
    // Narrow loads of overlapping windows spend most of their time on addresses.
    const bool narrow = patch.input_lanes * size_of(window.dtype) < 16;
    const bool fixed = (narrow && window.overlap() > 4 && window.worth_own_program()) ||
                       wants_weights_by_tap(window, patch, features);
    result.push_back(Choice(WindowPatch{groups_of(256, features), rows, columns}).with_fixed(fixed ? 1 : 0));
  };

  // The default is the first that fits. On a processor, a larger patch of a plane spreads the cost of
  // addresses.
  if (is_latency_bound(window) && features.gpu) offer(1, 1);
  if (has_long_filters(window, shape_patch(window, 1, 1), features)) offer(2, 4);
  const bool large = features.serial_items && window.channels == 1;
  const int least_columns = large ? std::min(floor_power_of_two(window.x.output), 8) : 1;
  for (int columns = std::max(default_columns(window), least_columns); columns > 0 && result.empty();
       columns /= 2) {
    for (auto rows = std::max<std::int64_t>(default_rows(window, columns), large ? 4 : 1);
         rows > 0 && result.empty(); --rows)
      offer(rows, columns);
  }
  for (const int columns : {1, 2, 4, 8, 16}) {
    if (columns > 1 && columns >= 2 * window.x.output) break;
    for (const int rows : {1, 2, 4, 8}) offer(rows, columns);
  }
  return result;
}

bool patch_needs_atomics(const Window& window, const WindowPatch& kernel, const Features& features) {
  const Patch patch = shape_patch(window, kernel.rows, kernel.columns);
  return !features.narrow_stores && patch.output_lanes * window.result_bytes() < 4;
}

void emit_window(const Window& window, const WindowPatch& kernel, Destination& to) {
  const Patch patch = shape_patch(window, kernel.rows, kernel.columns);
  const std::int64_t patch_rows = divide_up(window.y.output, patch.rows);
  const std::int64_t patch_columns = divide_up(window.x.output, patch.columns);
  const std::int64_t channel_groups = window.channels / patch.channels;
  const std::int64_t items = window.planes * window.z.output * patch_rows * patch_columns * channel_groups;

  LaunchBuilder launch(kernel);
  launch.writes_linkable(to.writes[0], window.result_bytes(), patch.output_lanes);
  describe_window(window, patch.input_lanes, launch, to);
  compile_window_in(window, launch);
  if (window.filters) describe_filters(window, patch, launch, to);
  launch.define("INPUT_LANE_SHIFT", std::countr_zero(static_cast<unsigned>(patch.input_lanes)));
  launch.define("ROWS", patch.rows);
  launch.define("COLUMNS", patch.columns);
  launch.define("CHANNELS", patch.channels);
  launch.define_flag("WHOLE_PIXELS", patch.whole_pixels);
  launch.define("LEAD", modulo(-window.x.pad_before * patch.channels, patch.input_lanes));
  launch.define_flag("DEPTH", window.has_depth());
  launch.argument("items", items);
  launch.divisor("channel_groups", channel_groups);
  launch.divisor("patch_columns", patch_columns);
  launch.divisor("patch_rows", patch_rows);
  launch.argument("row_chunks", window.x.input * window.channels / patch.input_lanes);
  launch.argument("output_row_chunks", window.x.output * window.channels / patch.output_lanes);
  to.plan.launches.push_back(launch.for_items(items));
}

}  // namespace tensorop

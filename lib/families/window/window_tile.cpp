#include <algorithm>

#include "families/window/problem.hpp"
#include "families/window/window.hpp"
#include "plan/arithmetic.hpp"

namespace tensorop {
namespace {

// Runs are unrolled, and held in registers.
constexpr std::int64_t max_reach = 80;
constexpr std::int64_t max_run_steps = 256;

struct WindowTile {
  std::int64_t planes = 1;
  std::int64_t rows = 1;
  std::int64_t columns = 1;
  std::int64_t span = 1;  // Input columns.
};

// The largest tile whose lines fit into `values`, in even pieces.
WindowTile shape_tile(const Window& window, std::int64_t values, std::int64_t run) {
  const auto span = [&](std::int64_t columns) { return std::min(window.x.input, reach(window.x, columns)); };
  const std::int64_t least_rows = std::min(run, window.y.output);
  const std::int64_t line = std::max(values / least_rows, window.x.kernel);
  WindowTile tile{.columns = window.x.output};
  if (std::max(span(tile.columns), tile.columns) > line) {
    tile.columns = even_piece(window.x.output, (line - window.x.kernel) / window.x.stride + 1);
  }
  tile.span = span(tile.columns);
  const std::int64_t lines = values / std::max(tile.span, tile.columns);
  if (lines >= window.y.output) {
    tile.rows = window.y.output;
    tile.planes = std::min(window.planes, lines / window.y.output);
  } else {
    tile.rows = lines > run ? lines / run * run : lines;
    tile.rows = std::min(tile.rows, round_up(even_piece(window.y.output, tile.rows), run));
  }
  return tile;
}

std::int64_t longest_run(const WindowAxis& axis, std::int64_t most) {
  std::int64_t run = std::min(most, axis.output);
  const auto shares_taps = [&] { return axis.stride == 1 && run <= axis.kernel; };
  while (run > 1 && (reach(axis, run) > max_reach || (!shares_taps() && run * axis.kernel > max_run_steps)))
    --run;
  return run;
}

}  // namespace

std::vector<Choice> tile_choices(const Window& window, const Features& features) {
  const bool applies =
      window.channels == 1 && !window.has_depth() && !window.has_indices() && size_of(window.dtype) <= 4 &&
      window.x.dilation == 1 && window.y.dilation == 1 &&
      std::max({window.x.kernel, window.y.kernel, window.x.stride, window.y.stride}) <= max_reach;
  if (!applies) return {};

  std::vector<Choice> result;
  const int value_bytes = window.reducer_kernel().accumulator_bytes() + 4;
  const auto offer = [&](int bytes, std::int64_t most) {
    const auto run = [&](const WindowAxis& axis) {
      const bool shared = axis.stride == 1 && axis.kernel >= 5;
      return even_piece(axis.output, longest_run(axis, shared ? std::min(most, axis.kernel) : most / 2));
    };
    // Odd runs put neighbours on different banks of local memory.
    const std::int64_t across = run(window.x);
    WindowTiles kernel{groups_of(256, features)};
    kernel.fixed = window.worth_own_program() ? 1 : 0;
    kernel.values = std::min(bytes, features.local_memory_bytes) / value_bytes;
    kernel.down = static_cast<int>(run(window.y));
    kernel.across = static_cast<int>(across % 4 == 0 ? across - 1 : across);
    result.emplace_back(kernel);
  };
  offer(16384, 13);
  for (const int bytes : {8192, 16384, 32768}) {
    for (const int most : {7, 13, 19}) offer(bytes, most);
  }
  return result;
}

void emit_window(const Window& window, const WindowTiles& kernel, Destination& to) {
  const WindowTile tile = shape_tile(window, kernel.values, kernel.down);
  const int word_lanes = 4 / window.result_bytes();
  const std::int64_t across = divide_up(window.x.output, tile.columns);
  const std::int64_t down = divide_up(window.y.output, tile.rows);
  const std::int64_t piece = tile.columns * (across == 1 ? tile.planes * tile.rows : 1);

  LaunchBuilder launch(kernel);
  launch.writes_chunks("output", to.writes[0], window.result_bytes(), word_lanes);
  describe_window(window, 1, launch, to);
  compile_window_in(window, launch);
  launch.local_array("columns", "Acc", kernel.values);
  launch.local_array("results", "uint", kernel.values);
  launch.define("RUN_Y", kernel.down);
  launch.define("RUN_X", kernel.across);
  launch.argument("planes", window.planes);
  launch.argument("tile_planes", tile.planes);
  launch.divisor("tile_rows", tile.rows);
  launch.argument("tile_columns", tile.columns);
  launch.divisor("span", tile.span);
  launch.divisor("tiles_across", across);
  launch.divisor("tiles_down", down);
  launch.divisor("runs_down", divide_up(tile.rows, kernel.down));
  launch.divisor("runs_across", divide_up(tile.columns, kernel.across));
  launch.divisor("piece_words", divide_up(piece + word_lanes - 1, word_lanes));
  to.plan.launches.push_back(launch.for_groups(divide_up(window.planes, tile.planes) * down * across));
}

}  // namespace tensorop

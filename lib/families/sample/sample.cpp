#include <algorithm>
#include <bit>
#include <numeric>

#include "families/map/formulas.hpp"
#include "families/sample/problem.hpp"
#include "plan/arithmetic.hpp"
#include "plan/launch_builder.hpp"
#include "plan/plan.hpp"

namespace tensorop {
namespace {

// Lines in the order of the image rows that they read, so that boxes which overlap share the cache.
// A counting sort into as many buckets as there are lines: near enough, and far quicker than a full sort.
std::vector<std::int64_t> lines_by_source(const Shape& source_rows, std::int64_t image_rows) {
  const std::int64_t lines = std::ssize(source_rows);
  const std::int64_t rows_a_bucket = divide_up(image_rows, lines);
  std::vector<std::int64_t> starts(lines + 1);
  for (const std::int64_t row : source_rows) ++starts[row / rows_a_bucket + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<std::int64_t> order(lines);
  for (std::int64_t line = 0; line < lines; ++line) order[starts[source_rows[line] / rows_a_bucket]++] = line;
  return order;
}

// The table that the kernels describe.
std::vector<std::int32_t> tap_table(const SampleProblem& problem, std::int64_t pixel_chunks, bool sorted) {
  const Shape& image = problem.image.shape;
  const std::int64_t lines = std::ssize(problem.rows);
  const std::int64_t box_lines = lines / std::ssize(problem.box_images);
  const auto first_row = [&](std::int64_t line) { return problem.box_images[line / box_lines] * image[1]; };
  Shape order(lines);
  std::iota(order.begin(), order.end(), 0);
  if (sorted) {
    for (std::int64_t& line : order)
      line = first_row(line) + (problem.rows[line].inside ? problem.rows[line].low : 0);
    order = lines_by_source(order, image[0] * image[1]);
  }

  std::vector<std::int32_t> table;
  table.reserve(4 * (problem.rows.size() + problem.columns.size()));
  const auto add = [&](const Tap& tap, std::int64_t base, std::int64_t stride, std::int64_t line) {
    table.insert(table.end(), {static_cast<std::int32_t>(tap.inside ? (base + tap.low) * stride : -1),
                               static_cast<std::int32_t>(tap.inside ? (base + tap.high) * stride : 0),
                               std::bit_cast<std::int32_t>(tap.weight), static_cast<std::int32_t>(line)});
  };
  for (const std::int64_t line : order)
    add(problem.rows[line], first_row(line), image[2] * pixel_chunks, line);
  for (const Tap& tap : problem.columns) add(tap, 0, pixel_chunks, 0);
  return table;
}

}  // namespace

std::vector<Choice> choices(const SampleProblem& /*problem*/, const Limits& limits) {
  const Choice usual = make_choice("sample", limits).with("pixels", 4).with("sorted", 1);
  std::vector<Choice> result;
  add_varied(result, usual, "pixels", {1, 2, 8});
  add_varied(result, usual, "sorted", {0});
  add_launch_variations(result, usual, limits);
  return result;
}

void emit(const SampleProblem& problem, const Choice& choice, Destination& to) {
  const DType type = problem.image.dtype;
  const std::int64_t channels = problem.image.shape[3];
  const int lanes = widest_lanes(std::max(size_of(type), 4), channels);
  const std::int64_t boxes = std::ssize(problem.box_images);
  const std::int64_t lines = std::ssize(problem.rows);
  const std::int64_t columns = std::ssize(problem.columns) / boxes;
  const std::int64_t line_runs = divide_up(columns, choice["pixels"]);
  const std::int64_t pixel_chunks = channels / lanes;
  // A few channels go to one work item, which then looks their place up once.
  const std::int64_t item_chunks = pixel_chunks <= 3 ? pixel_chunks : 1;
  const std::int64_t items = lines * line_runs * pixel_chunks / item_chunks;
  require_indexable(
      std::max({problem.image.elements(), lines * columns * channels, lines + boxes * columns}));

  LaunchBuilder launch(choice.kernel, choice);
  launch.require_arithmetic(type, to.limits);
  launch.define("VALUE(bits)", "to_float(" + value_of(type, "bits") + ")");
  launch.define("INTERPOLATE", problem.interpolate ? 1 : 0);
  launch.define("CHUNKS", item_chunks);
  launch.define("PIXELS", choice["pixels"]);
  launch.define_access("INPUT", size_of(type), lanes);
  launch.define_access("OUTPUT", 4, lanes);
  launch.argument("items", items);
  launch.argument("lines", lines);
  launch.argument("columns", columns);
  launch.divisor("rows", lines / boxes);
  launch.divisor("line_runs", line_runs);
  launch.divisor("channel_groups", pixel_chunks / item_chunks);
  launch.bits_argument("outside", std::bit_cast<std::uint32_t>(problem.outside));

  const ValueId taps =
      to.plan.add_temporary(Temporary::holding(tap_table(problem, pixel_chunks, choice["sorted"] != 0)));
  to.plan.launches.push_back(launch.with_items({to.writes[0], to.reads[0], taps}, items));
}

}  // namespace tensorop

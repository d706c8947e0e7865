#include <algorithm>
#include <bit>

#include "families/sample/problem.hpp"
#include "plan/arithmetic.hpp"
#include "plan/launch_builder.hpp"
#include "plan/plan.hpp"

namespace tensorop {
namespace {

struct Sampling : LaunchSettings {
  int pixels = 4;
  int sorted = 1;  // Whether lines are put in the order of the rows that they read.
  KERNEL_SETTINGS("sample", pixels, sorted)
};

constexpr std::int64_t tap_bytes = 16;
// The counting sort of sample_taps.inc.
constexpr std::int64_t below_slots = 32;
constexpr std::int64_t run_lines = 16;
constexpr std::int64_t item_runs = 4;
constexpr std::int64_t group_keys = 16;
constexpr std::int64_t key_steps = 1 << 16;

ValueId emit_taps(const SampleProblem& problem, bool sorted, Destination& to) {
  const Shape& image = problem.image.shape;
  // Never `fixed`: arg_zero must stay unknown to the compiler.
  const LaunchSettings settings = groups_of(to.features.gpu ? 1024 : 64, to.features);
  const std::int64_t group = settings.group;
  const std::int64_t lines = problem.boxes * problem.rows;
  const std::int64_t box_runs = divide_up(problem.rows, run_lines);
  // Every group of a segment reads all its boxes, so there are no more than a GPU runs at once.
  const std::int64_t segment_groups = std::min<std::int64_t>(divide_up(lines, 16), to.features.gpu ? 96 : 4);
  const std::int64_t sort_groups =
      sorted ? divide_up(problem.boxes * box_runs, item_runs * group) * segment_groups : 0;
  const std::int64_t first_unsorted = sorted ? lines : 0;

  LaunchBuilder launch("sample_taps", settings);
  launch.local_array("counts", "int", below_slots + group_keys);
  launch.local_array("claimed", "int", group_keys);
  launch.local_array("list", "int", group);
  launch.local_array("found", "int", 1);
  launch.define_flag("INTERPOLATE", problem.interpolate);
  launch.define("BELOW_SLOTS", below_slots);
  launch.define("INDEX_WORDS", size_of(problem.index_type) / 4);
  launch.define("RUN_LINES", run_lines);
  launch.define("ITEM_RUNS", item_runs);
  launch.define("GROUP_KEYS", group_keys);
  launch.define("KEY_STEPS", key_steps);
  launch.argument("images", image[0]);
  launch.argument("height", image[1]);
  launch.argument("width", image[2]);
  launch.argument("pixel_chunks", problem.pixel_chunks());
  launch.divisor("rows", problem.rows);
  launch.divisor("row_gaps", std::max<std::int64_t>(problem.rows - 1, 1));
  launch.divisor("columns", problem.columns);
  launch.argument("lines", lines);
  launch.argument("taps", problem.taps());
  launch.argument("first_unsorted", first_unsorted);
  launch.argument("runs", problem.boxes * box_runs);
  launch.divisor("box_runs", box_runs);
  launch.argument("sort_groups", sort_groups);
  launch.divisor("segment_groups", segment_groups);
  launch.argument("image_steps", segment_groups * group_keys * key_steps / image[0]);
  launch.argument("zero", 0);

  // It starts as zeros, which are safe taps: a plan's first groups may be run alone, and fill only part of
  // it.
  const std::int64_t bytes = problem.taps() * tap_bytes;
  const ValueId taps = to.plan.add_temporary({bytes, std::vector<std::byte>(bytes)});
  launch.writes("taps", taps, "int4");
  launch.reads("boxes", to.reads[1], "uint4");
  launch.reads("indices", to.reads[2], "int");
  to.plan.launches.push_back(
      launch.for_groups(sort_groups + divide_up(problem.taps() - first_unsorted, group)));
  return taps;
}

}  // namespace

std::int64_t SampleProblem::pixel_chunks() const {
  return image.shape[3] / widest_lanes(std::max(size_of(image.dtype), 4), image.shape[3]);
}

std::vector<Choice> choices(const SampleProblem& /*problem*/, const Features& features) {
  const Sampling preferred{groups_of(256, features)};
  std::vector<Choice> result;
  add_varied(result, preferred, &Sampling::pixels, {1, 2, 8});
  add_varied(result, preferred, &Sampling::sorted, {0});
  add_launch_variations(result, preferred, features);
  return result;
}

void emit(const SampleProblem& problem, const Choice& choice, Destination& to) {
  const auto kernel = choice.as<Sampling>();
  const DType type = problem.image.dtype;
  const std::int64_t channels = problem.image.shape[3];
  const std::int64_t pixel_chunks = problem.pixel_chunks();
  const auto lanes = static_cast<int>(channels / pixel_chunks);
  const std::int64_t lines = problem.boxes * problem.rows;
  const std::int64_t columns = problem.columns;
  const std::int64_t line_runs = divide_up(columns, kernel.pixels);
  // A few channels go to one work item, which then looks their place up once.
  const std::int64_t item_chunks = pixel_chunks <= 3 ? pixel_chunks : 1;
  const std::int64_t items = lines * line_runs * pixel_chunks / item_chunks;
  require_indexable(std::max({problem.image.elements(), lines * columns * channels, problem.taps()}));

  LaunchBuilder launch(kernel);
  launch.require_arithmetic(type, to.features);
  launch.writes_chunks("output", to.writes[0], 4, lanes);
  launch.reads_chunks("input", to.reads[0], size_of(type), lanes);
  launch.define_type("input", type);
  launch.define_flag("INTERPOLATE", problem.interpolate);
  launch.define("CHUNKS", item_chunks);
  launch.define("PIXELS", kernel.pixels);
  launch.argument("items", items);
  launch.argument("lines", lines);
  launch.argument("columns", columns);
  launch.divisor("rows", problem.rows);
  launch.divisor("line_runs", line_runs);
  launch.divisor("channel_groups", pixel_chunks / item_chunks);
  launch.bits_argument("outside", std::bit_cast<std::uint32_t>(problem.outside));

  const ValueId taps = problem.given_taps ? to.reads[1] : emit_taps(problem, kernel.sorted != 0, to);
  launch.reads("taps", taps, "int4");
  to.plan.launches.push_back(launch.for_items(items));
}

}  // namespace tensorop

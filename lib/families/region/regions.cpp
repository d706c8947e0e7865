#include "families/copy/problem.hpp"
#include "families/generate/problem.hpp"
#include "families/map/formulas.hpp"
#include "families/region/problem.hpp"
#include "plan/arithmetic.hpp"
#include "plan/launch_builder.hpp"
#include "plan/sharder.hpp"

namespace tensorop {
namespace {

struct PoolRegions : LaunchSettings {
  int channels_last = 0;
  KERNEL_SETTINGS("pool_regions", channels_last)
};

bool takes_pixels(const RegionProblem& problem) {
  return problem.pooling == RegionProblem::Pooling::greatest_pixel;
}

TensorInfo region_list(const RegionProblem& problem) {
  return {problem.region_type, {problem.output[0], takes_pixels(problem) ? 5 : 4}};
}

// The most that pool_regions takes for one bin.
std::int64_t most_bin_samples(const RegionProblem& problem) {
  const std::int64_t height = problem.input.shape[2];
  const std::int64_t width = problem.input.shape[3];
  if (takes_pixels(problem)) return height * width;
  return problem.ratio > 0 ? problem.ratio * problem.ratio : (2 * height + 48) * (2 * width + 48);
}

ValueId emit_region_bins(const RegionProblem& problem, Destination& to) {
  const DType real = computed_type(problem.input.dtype);
  GenerateProblem placing{.kernel = "region_bins",
                          .output = {real, {problem.output[0], 8}},
                          .inputs = {{"rois", region_list(problem)}},
                          .numbers = {{"half_pixel", problem.half_pixel ? 1 : 0}, {"ratio", problem.ratio}},
                          .number_lists = {{"bins", {problem.output[2], problem.output[3]}}},
                          .elements = {{"scale", float_bits(real, problem.scale)}},
                          .computes_in = real};
  if (!takes_pixels(problem)) placing.inputs.push_back({"images", {problem.index_type, {problem.output[0]}}});
  const ValueId bins = to.plan.add_temporary({placing.output.bytes()});
  emit_generated(placing, {to.reads.begin() + 1, to.reads.end()}, bins, to);
  return bins;
}

CopyProblem swapped_last_axes(DType type, std::int64_t outer, std::int64_t rows, std::int64_t columns) {
  return {.element_bytes = size_of(type),
          .source_elements = outer * rows * columns,
          .axes = {{outer, rows * columns, outer}, {columns, 1, columns}, {rows, columns, rows}}};
}

// Some regions, in some channels.
Shard region_shard(const RegionProblem& whole, const Operands& operands, const Tile& tile) {
  RegionProblem part = whole;
  part.output[0] = tile.extents[0];
  part.input.shape[1] = part.output[1] = tile.extents[1];
  const int size = size_of(whole.input.dtype);
  std::vector<Region> reads{
      tile_of(operands.reads[0], whole.input.shape, size, {{0, tile.first[1], 0, 0}, part.input.shape}),
      tile_of(operands.reads[1], region_list(whole).shape, size_of(whole.region_type),
              {{tile.first[0], 0}, region_list(part).shape})};
  if (!takes_pixels(whole))
    reads.push_back(tile_of(operands.reads[2], {whole.output[0]}, size_of(whole.index_type),
                            {{tile.first[0]}, {tile.extents[0]}}));
  return shard_of(
      part, reads,
      {tile_of(operands.writes[0], whole.output, size, {{tile.first[0], tile.first[1], 0, 0}, part.output})});
}

}  // namespace

// With the channels last, neighbouring work items read neighbouring bytes and a chunk shares its coordinates.
// That costs a pass over the input, so it is for when the samples read about as much.
std::vector<Choice> choices(const RegionProblem& problem, const Features& features) {
  constexpr std::int64_t cache_line = 64;
  const bool pays = problem.output[1] * size_of(problem.input.dtype) >= cache_line &&
                    product(problem.output) >= problem.input.elements() / 8;
  return choices_around(PoolRegions{groups_of(256, features), pays ? 1 : 0}, &PoolRegions::channels_last,
                        {0, 1}, features);
}

void emit(const RegionProblem& problem, const Choice& choice, Destination& to) {
  const DType type = problem.input.dtype;
  const Shape& shape = problem.input.shape;
  const TensorInfo output{type, problem.output};
  require_indexable(std::max(problem.input.elements(), output.elements()) * divide_up(size_of(type), 4));
  const std::int64_t samples = most_bin_samples(problem);
  require_indexable(samples);

  const ValueId bins = emit_region_bins(problem, to);
  const auto kernel = choice.as<PoolRegions>();
  const std::int64_t depth = kernel.channels_last == 1 ? shape[1] : 1;
  const ValueId data = depth > 1 ? to.plan.add_temporary({problem.input.bytes()}) : to.reads[0];
  const ValueId result = depth > 1 ? to.plan.add_temporary({output.bytes()}) : to.writes[0];
  if (depth > 1)
    emit_part(swapped_last_axes(type, shape[0], depth, shape[2] * shape[3]), to.reads[0], data, to);

  const int lanes = widest_lanes(size_of(type), depth);
  // llvmpipe limits a work item's loops, and those over corners and lanes may count too.
  const std::int64_t span = to.features.shader_compiler && !to.features.gpu ? 8192 / lanes : samples;
  const ValueId state =
      to.plan.add_temporary({(span < samples ? output.elements() : 1) * size_of(computed_type(type))});
  for (std::int64_t done = 0; done < samples; done += span) {
    LaunchBuilder launch(kernel);
    launch.follows_indices();
    launch.require_arithmetic(computed_type(type), to.features);
    launch.writes("result", result);
    launch.writes("state", state);
    launch.reads("data", data);
    launch.reads("bins", bins);
    launch.define_type("data", type);
    launch.define("LANES", lanes);
    launch.define("POOLING", static_cast<int>(problem.pooling));
    launch.argument("tasks", output.elements() / lanes);
    launch.divisor("chunks", depth / lanes);
    launch.argument("images", shape[0]);
    launch.divisor("planes", shape[1] / depth);
    launch.argument("height", shape[2]);
    launch.argument("width", shape[3]);
    launch.divisor("rows", output.shape[2]);
    launch.divisor("columns", output.shape[3]);
    launch.argument("adaptive", problem.ratio == 0 ? 1 : 0);
    launch.argument("span", span);
    launch.argument("done", done);
    to.plan.launches.push_back(launch.for_items(output.elements() / lanes));
  }
  if (depth > 1)
    emit_part(swapped_last_axes(type, output.shape[0], output.shape[2] * output.shape[3], depth), result,
              to.writes[0], to);
}

void add_stages(const RegionProblem& problem, const Operands& operands, Sharder& sharder) {
  sharder.add({.space = {problem.output[0], problem.output[1]},
               .shard = std::bind_front(region_shard, problem, operands)});
}

}  // namespace tensorop

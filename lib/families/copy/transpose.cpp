#include "families/copy/transpose.hpp"

#include <algorithm>
#include <optional>

#include "families/copy/copy_view.hpp"
#include "plan/arithmetic.hpp"
#include "plan/launch_builder.hpp"

namespace tensorop {
namespace {

constexpr std::int64_t min_tile_extent = 12;
constexpr std::int64_t max_block_bytes = 128;

// The input is contiguous along A and the output along B; the other axes only repeat that.
struct Transpose {
  std::int64_t a = 1;
  std::int64_t b = 1;
  std::int64_t input_pitch = 1;   // Along B.
  std::int64_t output_pitch = 1;  // Along A.
  Shape extents;
  Shape input_strides;
  Shape output_strides;
};

std::optional<Transpose> as_transpose(const CopyProblem& copy) {
  const auto outer = outer_axes(copy);
  const auto contiguous = std::ranges::find(outer, 1, &CopyAxis::source_stride);
  if (contiguous == outer.end() || copy.axes.back().source_stride <= 1 ||
      std::ranges::any_of(copy.axes, is_padded)) {
    return std::nullopt;
  }
  Transpose transpose{contiguous->extent, copy.axes.back().extent, copy.axes.back().source_stride};
  std::int64_t stride = transpose.b;
  for (auto axis = outer.end(); axis-- != outer.begin(); stride *= axis->extent) {
    if (axis == contiguous) {
      transpose.output_pitch = stride;
    } else {
      transpose.extents.push_back(axis->extent);
      transpose.input_strides.push_back(axis->source_stride);
      transpose.output_strides.push_back(stride);
    }
  }
  if (transpose.extents.empty()) {
    transpose.extents = {1};
    transpose.input_strides = transpose.output_strides = {0};
  }
  return transpose;
}

// What a work item of transpose_blocks holds.
struct Block {
  std::int64_t a = 1;
  std::int64_t b = 1;
  int input_lanes = 1;
  int output_lanes = 1;
  bool whole_a = false;
  bool whole_b = false;
};

std::optional<Block> as_blocks(const CopyProblem& copy, const Transpose& transpose) {
  const int size = copy.element_bytes;
  const auto common = [](std::int64_t period, const Shape& strides) {
    for (const std::int64_t stride : strides) period = std::gcd(period, stride);
    return period;
  };
  const std::int64_t input_period = common(copy.source_offset, transpose.input_strides);
  const std::int64_t output_period = common(0, transpose.output_strides);
  Block block{
      .input_lanes = widest_lanes(size, std::gcd(input_period, std::gcd(transpose.a, transpose.input_pitch))),
      .output_lanes = widest_lanes(size, transpose.b)};
  block.whole_a = transpose.a * size < 16 && transpose.input_pitch == transpose.a;
  block.whole_b = !block.whole_a && transpose.b * size < 16 && transpose.output_pitch == transpose.b;
  if (!block.whole_a && !block.whole_b) {
    block.input_lanes =
        std::min(block.input_lanes, static_cast<int>(max_block_bytes) / size / block.output_lanes);
  }
  block.a = block.whole_a ? transpose.a : block.input_lanes;
  block.b = block.whole_b ? transpose.b : block.output_lanes;
  if (block.whole_a) block.input_lanes = widest_lanes(size, std::gcd(input_period, block.a * block.b));
  if (block.whole_b) block.output_lanes = widest_lanes(size, std::gcd(output_period, block.a * block.b));
  const bool wide = std::min(block.input_lanes, block.output_lanes) * size >= 8;
  return wide && block.a * block.b * size <= max_block_bytes ? std::optional(block) : std::nullopt;
}

// Completes a launch of transpose_blocks, and returns its number of work items for each repeat.
std::int64_t use_blocks(const Transpose& transpose, const Block& block, const Choice& choice,
                        LaunchBuilder& launch) {
  const std::int64_t blocks_a = transpose.a / block.a;
  const std::int64_t blocks_b = transpose.b / block.b;
  const std::int64_t across = floor_power_of_two(std::min<std::int64_t>(choice["across"], 2 * blocks_a - 1));
  const std::int64_t down = floor_power_of_two(std::min(choice["group"] / across, 2 * blocks_b - 1));
  launch.define("BLOCK_A", block.a);
  launch.define("BLOCK_B", block.b);
  launch.define("WHOLE_A", block.whole_a ? 1 : 0);
  launch.define("WHOLE_B", block.whole_b ? 1 : 0);
  launch.define("ACROSS", across);
  launch.define("DOWN", down);
  launch.divisor("tiles_a", divide_up(blocks_a, across));
  launch.divisor("tiles_b", divide_up(blocks_b, down));
  return round_up(blocks_a, across) * round_up(blocks_b, down);
}

std::int64_t use_tiles(const Transpose& transpose, const Choice& choice, LaunchBuilder& launch) {
  const int side = choice["side"];
  launch.define("SIDE", side);
  launch.divisor("tiles_a", divide_up(transpose.a, side));
  launch.divisor("tiles_b", divide_up(transpose.b, side));
  return divide_up(transpose.a, side) * divide_up(transpose.b, side) * choice["group"];
}

}  // namespace

std::vector<Choice> transpose_choices(const CopyProblem& copy, const Limits& limits) {
  const std::optional<Transpose> transpose = as_transpose(copy);
  std::vector<Choice> result;
  if (!transpose) return result;
  const std::int64_t shorter = std::min(transpose->a, transpose->b);
  if (shorter >= min_tile_extent)
    result.push_back(make_choice("transpose_tiles", limits, 128).with("side", 32));
  const bool large_tiles =
      shorter >= 48 && limits.local_memory_bytes >= 4 * 64 * 65 && limits.max_group_size >= 512;
  if (large_tiles)
    result.insert(result.begin(), make_choice("transpose_tiles", limits, 512).with("side", 64));
  if (as_blocks(copy, *transpose)) {
    // A tile of whole words already reads and writes long runs.
    const bool tiles_win = large_tiles && limits.gpu && copy.element_bytes == 4 && shorter >= 256;
    const Choice blocks = make_choice("transpose_blocks", limits).with("across", 8);
    result.insert(tiles_win ? result.end() : result.begin(),
                  {blocks, blocks.with("across", 4), blocks.with("across", 16)});
  }
  return result;
}

void emit_transpose(const CopyProblem& copy, const Choice& choice, Destination& to) {
  const Transpose transpose = as_transpose(copy).value();
  const bool in_blocks = choice.kernel == "transpose_blocks";
  const Block block = in_blocks ? as_blocks(copy, transpose).value() : Block{};
  const std::int64_t repeats = product(transpose.extents);
  require_indexable(std::max(copy.source_elements, repeats * transpose.a * transpose.b));

  LaunchBuilder launch(choice.kernel, choice);
  launch.define("RANK", std::ssize(transpose.extents));
  launch.define_access("INPUT", copy.element_bytes, block.input_lanes);
  launch.define_access("OUTPUT", copy.element_bytes, block.output_lanes);
  launch.argument("a", transpose.a);
  launch.argument("b", transpose.b);
  launch.argument("repeats", repeats);
  launch.argument("offset", copy.source_offset);
  launch.argument("input_pitch", transpose.input_pitch);
  launch.argument("output_pitch", transpose.output_pitch);
  launch.divisors("extent", transpose.extents);
  launch.arguments("input_stride", transpose.input_strides);
  launch.arguments("output_stride", transpose.output_strides);
  const std::int64_t items =
      in_blocks ? use_blocks(transpose, block, choice, launch) : use_tiles(transpose, choice, launch);
  to.plan.launches.push_back(launch.with_items({to.writes[0], to.reads[0]}, repeats * items));
}

}  // namespace tensorop

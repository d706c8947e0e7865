#include "families/copy/transpose.hpp"

#include <algorithm>
#include <optional>

#include "families/copy/copy_view.hpp"
#include "plan/arithmetic.hpp"
#include "plan/launch_builder.hpp"
#include "plan/work_shares.hpp"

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

// What a group of transpose_slabs holds; its source explains the terms.
struct Slab {
  bool whole_a = false;
  bool whole_b = false;
  std::int64_t whole = 1;
  std::int64_t cut = 1;
  std::int64_t step = 1;
};

// The largest of at most `bytes` whose vectors are all aligned.
std::optional<Slab> as_slabs(const CopyProblem& copy, const Transpose& transpose, std::int64_t bytes) {
  const std::int64_t lanes = 16 / copy.element_bytes;
  const auto aligned = [&](std::int64_t elements) { return elements % lanes == 0; };
  const auto cut_by = [&](Slab slab, std::int64_t grain) -> std::optional<Slab> {
    const std::int64_t most = bytes / copy.element_bytes / slab.whole / grain * grain;
    if (most == 0 || !aligned(copy.source_offset)) return std::nullopt;
    slab.step = round_up(even_piece(slab.cut, most), grain);
    return slab;
  };
  const std::int64_t plane = transpose.a * transpose.b;
  const bool dense_a = transpose.input_pitch == transpose.a;
  const bool dense_b = transpose.output_pitch == transpose.b;
  if (dense_a && dense_b && transpose.input_strides == Shape{plane}) {
    const auto planes = cut_by({true, true, plane, transpose.extents[0]}, lanes / std::gcd(lanes, plane));
    if (planes) return planes;
  }
  if (!std::ranges::all_of(transpose.input_strides, aligned)) return std::nullopt;
  const bool may_cut_b = dense_a && aligned(transpose.b);
  const bool may_cut_a = dense_b && aligned(transpose.a) && aligned(transpose.input_pitch);
  if (!may_cut_a && !may_cut_b) return std::nullopt;
  const Slab sides = may_cut_b && (transpose.a <= transpose.b || !may_cut_a)
                         ? Slab{true, false, transpose.a, transpose.b}
                         : Slab{false, true, transpose.b, transpose.a};
  // Runs are whole cache lines, or else halves.
  for (const int run_bytes : {128, 64}) {
    const std::optional<Slab> slab = cut_by(sides, run_bytes / copy.element_bytes);
    if (slab) return slab;
  }
  return std::nullopt;
}

// The sizes that fit, the best guess first: runs of whole cache lines, and 16 KiB for enough loads in flight.
// A small job needs smaller slabs to reach every compute unit.
std::vector<Choice> slab_choices(const CopyProblem& copy, const Transpose& transpose, const Limits& limits) {
  const std::int64_t bytes = product(transpose.extents) * transpose.a * transpose.b * copy.element_bytes;
  const bool small = bytes < units_to_fill(limits) * (64 << 10);
  std::vector<Choice> result;
  for (const int kib : small ? std::array{4, 8, 16, 32} : std::array{16, 32, 8, 4}) {
    // A word in 33 is padding.
    if (kib * 33 * 32 <= limits.local_memory_bytes && as_slabs(copy, transpose, kib << 10))
      result.push_back(make_choice("transpose_slabs", limits, kib > 8 ? 256 : 128).with("slab_kib", kib));
  }
  if (small) return result;
  // NOLINTNEXTLINE(modernize-use-ranges): Clang 14, which builds the fuzzers, fails on libstdc++'s subrange.
  std::stable_partition(result.begin(), result.end(), [&](const Choice& choice) {
    const Slab slab = as_slabs(copy, transpose, choice["slab_kib"] << 10).value();
    return (slab.whole_a && slab.whole_b) || slab.step * copy.element_bytes >= 128;
  });
  return result;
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

// A tile is for a group, or on a processor for one work item.
std::int64_t use_tiles(const CopyProblem& copy, const Transpose& transpose, const Choice& choice,
                       LaunchBuilder& launch) {
  const int side = choice["side"];
  launch.define("SIDE", side);
  launch.divisor("tiles_a", divide_up(transpose.a, side));
  launch.divisor("tiles_b", divide_up(transpose.b, side));
  const std::int64_t tiles = divide_up(transpose.a, side) * divide_up(transpose.b, side);
  if (choice.kernel == "transpose_tiles") return tiles * choice["group"];
  launch.define("ELEMENT", element_type(copy.element_bytes));
  return tiles;
}

std::int64_t use_slabs(const CopyProblem& copy, const Slab& slab, const Choice& choice,
                       LaunchBuilder& launch) {
  const std::int64_t slabs = divide_up(slab.cut, slab.step);
  launch.define("VECTORS", divide_up(slab.step * slab.whole * copy.element_bytes / 16, choice["group"]));
  launch.define("WHOLE_A", slab.whole_a ? 1 : 0);
  launch.define("WHOLE_B", slab.whole_b ? 1 : 0);
  launch.argument("whole", slab.whole);
  launch.argument("cut", slab.cut);
  launch.divisor("step", slab.step);
  launch.divisor("slabs", slabs);
  return slabs * choice["group"];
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
  if (limits.serial_items) {
    const Choice lines = make_choice("transpose_lines", limits, 16).with("side", 16);
    result.insert(result.begin(), {lines, lines.with("side", 32), lines.with("side", 64)});
  }
  const std::optional<Block> block = as_blocks(copy, *transpose);
  if (block) {
    // A tile of whole words already reads and writes long runs.
    const bool tiles_win = large_tiles && limits.gpu && copy.element_bytes == 4 && shorter >= 256;
    const Choice blocks = make_choice("transpose_blocks", limits).with("across", 8);
    result.insert(tiles_win ? result.end() : result.begin(),
                  {blocks, blocks.with("across", 4), blocks.with("across", 16)});
  }
  const std::vector<Choice> slabs = slab_choices(copy, *transpose, limits);
  // Blocks already move whole cache lines where both axes are made of them, or one fits in a vector.
  // In GLSL they also beat slabs on a network's planes, which are neither.
  const bool in_lines = std::gcd(transpose->a, transpose->b) * copy.element_bytes % 128 == 0;
  const bool blocks_win =
      block && (in_lines || block->whole_a || block->whole_b || limits.language == Backend::gles);
  const bool slabs_win = limits.gpu && !blocks_win;
  result.insert(slabs_win ? result.begin() : result.end(), slabs.begin(), slabs.end());
  return result;
}

void emit_transpose(const CopyProblem& copy, const Choice& choice, Destination& to) {
  Transpose transpose = as_transpose(copy).value();
  require_indexable(std::max(copy.source_elements, product(transpose.extents) * transpose.a * transpose.b));
  const bool in_blocks = choice.kernel == "transpose_blocks";
  Block block = in_blocks ? as_blocks(copy, transpose).value() : Block{};
  std::optional<Slab> slab;
  if (choice.kernel == "transpose_slabs") {
    slab = as_slabs(copy, transpose, choice["slab_kib"] << 10).value();
    block.input_lanes = block.output_lanes = 16 / copy.element_bytes;
    // The planes are then the cut axis, and no repeats.
    if (slab->whole_a && slab->whole_b) transpose.extents = {1};
  }
  const std::int64_t repeats = product(transpose.extents);

  LaunchBuilder launch(choice.kernel, choice);
  launch.define("RANK", std::ssize(transpose.extents));
  launch.define_access("INPUT", copy.element_bytes, block.input_lanes);
  launch.define_access("OUTPUT", copy.element_bytes, block.output_lanes);
  launch.divisor("a", transpose.a);
  launch.divisor("b", transpose.b);
  launch.argument("repeats", repeats);
  launch.argument("offset", copy.source_offset);
  launch.argument("input_pitch", transpose.input_pitch);
  launch.argument("output_pitch", transpose.output_pitch);
  launch.divisors("extent", transpose.extents);
  launch.arguments("input_stride", transpose.input_strides);
  launch.arguments("output_stride", transpose.output_strides);
  const std::int64_t items = slab        ? use_slabs(copy, *slab, choice, launch)
                             : in_blocks ? use_blocks(transpose, block, choice, launch)
                                         : use_tiles(copy, transpose, choice, launch);
  to.plan.launches.push_back(launch.with_items({to.writes[0], to.reads[0]}, repeats * items));
}

}  // namespace tensorop

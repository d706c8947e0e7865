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

struct TransposeBlocks : LaunchSettings {
  int across = 8;
  KERNEL_SETTINGS("transpose_blocks", across)
};

struct TransposeSlabs : LaunchSettings {
  int slab_kib = 16;
  KERNEL_SETTINGS("transpose_slabs", slab_kib)
};

struct TransposeTiles : LaunchSettings {
  int side = 32;
  KERNEL_SETTINGS("transpose_tiles", side)
};

struct TransposeLines : LaunchSettings {
  int side = 16;
  KERNEL_SETTINGS("transpose_lines", side)
};

using TransposeKernels = KernelTable<TransposeBlocks, TransposeSlabs, TransposeTiles, TransposeLines>;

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
std::vector<TransposeSlabs> slab_choices(const CopyProblem& copy, const Transpose& transpose,
                                         const Features& features) {
  const std::int64_t bytes = product(transpose.extents) * transpose.a * transpose.b * copy.element_bytes;
  const bool small = bytes < units_to_fill(features) * (64 << 10);
  std::vector<TransposeSlabs> result;
  for (const int kib : small ? std::array{4, 8, 16, 32} : std::array{16, 32, 8, 4}) {
    // A word in 33 is padding.
    if (kib * 33 * 32 <= features.local_memory_bytes && as_slabs(copy, transpose, kib << 10))
      result.push_back({groups_of(kib > 8 ? 256 : 128, features), kib});
  }
  if (small) return result;
  // NOLINTNEXTLINE(modernize-use-ranges): Clang 14, which builds the fuzzers, fails on libstdc++'s subrange.
  std::stable_partition(result.begin(), result.end(), [&](const TransposeSlabs& kernel) {
    const Slab slab = as_slabs(copy, transpose, kernel.slab_kib << 10).value();
    return (slab.whole_a && slab.whole_b) || slab.step * copy.element_bytes >= 128;
  });
  return result;
}

template <KernelSettings Kernel>
LaunchBuilder start_transpose(const Kernel& kernel, const CopyProblem& copy, const Transpose& transpose,
                              const Block& lanes, const Destination& to) {
  LaunchBuilder launch(kernel);
  launch.writes_chunks("output", to.writes[0], copy.element_bytes, lanes.output_lanes);
  launch.reads_chunks("input", to.reads[0], copy.element_bytes, lanes.input_lanes);
  launch.define("RANK", std::ssize(transpose.extents));
  launch.divisor("a", transpose.a);
  launch.divisor("b", transpose.b);
  launch.argument("repeats", product(transpose.extents));
  launch.argument("offset", copy.source_offset);
  launch.argument("input_pitch", transpose.input_pitch);
  launch.argument("output_pitch", transpose.output_pitch);
  launch.divisors("extent", transpose.extents);
  launch.arguments("input_stride", transpose.input_strides);
  launch.arguments("output_stride", transpose.output_strides);
  return launch;
}

Launch launch_of(const TransposeBlocks& kernel, const CopyProblem& copy, const Transpose& transpose,
                 const Destination& to) {
  const Block block = as_blocks(copy, transpose).value();
  const std::int64_t blocks_a = transpose.a / block.a;
  const std::int64_t blocks_b = transpose.b / block.b;
  const std::int64_t across = floor_power_of_two(std::min<std::int64_t>(kernel.across, 2 * blocks_a - 1));
  const std::int64_t down = floor_power_of_two(std::min(kernel.group / across, 2 * blocks_b - 1));
  LaunchBuilder launch = start_transpose(kernel, copy, transpose, block, to);
  launch.define("BLOCK_A", block.a);
  launch.define("BLOCK_B", block.b);
  launch.define_flag("WHOLE_A", block.whole_a);
  launch.define_flag("WHOLE_B", block.whole_b);
  launch.define("ACROSS", across);
  launch.define("DOWN", down);
  launch.divisor("tiles_a", divide_up(blocks_a, across));
  launch.divisor("tiles_b", divide_up(blocks_b, down));
  return launch.for_items(product(transpose.extents) * round_up(blocks_a, across) * round_up(blocks_b, down));
}

// Returns how many there are.
std::int64_t describe_tiles(const Transpose& transpose, int side, LaunchBuilder& launch) {
  launch.define("SIDE", side);
  launch.divisor("tiles_a", divide_up(transpose.a, side));
  launch.divisor("tiles_b", divide_up(transpose.b, side));
  return product(transpose.extents) * divide_up(transpose.a, side) * divide_up(transpose.b, side);
}

Launch launch_of(const TransposeTiles& kernel, const CopyProblem& copy, const Transpose& transpose,
                 const Destination& to) {
  LaunchBuilder launch = start_transpose(kernel, copy, transpose, {}, to);
  launch.local_array("tile", "uint", std::int64_t{kernel.side} * (kernel.side + 1));
  const std::int64_t tiles = describe_tiles(transpose, kernel.side, launch);
  return launch.for_groups(tiles);
}

Launch launch_of(const TransposeLines& kernel, const CopyProblem& copy, const Transpose& transpose,
                 const Destination& to) {
  LaunchBuilder launch = start_transpose(kernel, copy, transpose, {}, to);
  launch.define("ELEMENT", element_type(copy.element_bytes));
  const std::int64_t tiles = describe_tiles(transpose, kernel.side, launch);
  return launch.for_items(tiles);
}

Launch launch_of(const TransposeSlabs& kernel, const CopyProblem& copy, Transpose transpose,
                 const Destination& to) {
  const Slab slab = as_slabs(copy, transpose, kernel.slab_kib << 10).value();
  // The planes are then the cut axis, and no repeats.
  if (slab.whole_a && slab.whole_b) transpose.extents = {1};
  const int lanes = 16 / copy.element_bytes;
  const std::int64_t slabs = divide_up(slab.cut, slab.step);
  const std::int64_t vectors = divide_up(slab.step * slab.whole / lanes, kernel.group);
  const std::int64_t words = 4 * vectors * kernel.group;
  LaunchBuilder launch =
      start_transpose(kernel, copy, transpose, {.input_lanes = lanes, .output_lanes = lanes}, to);
  launch.local_array("slab", "uint", words + words / 32);
  launch.define("VECTORS", vectors);
  launch.define_flag("WHOLE_A", slab.whole_a);
  launch.define_flag("WHOLE_B", slab.whole_b);
  launch.argument("whole", slab.whole);
  launch.argument("cut", slab.cut);
  launch.divisor("step", slab.step);
  launch.divisor("slabs", slabs);
  return launch.for_groups(product(transpose.extents) * slabs);
}

}  // namespace

std::vector<Choice> transpose_choices(const CopyProblem& copy, const Features& features) {
  const std::optional<Transpose> transpose = as_transpose(copy);
  std::vector<Choice> result;
  if (!transpose) return result;
  const std::int64_t shorter = std::min(transpose->a, transpose->b);
  if (shorter >= min_tile_extent) result.emplace_back(TransposeTiles{groups_of(128, features), 32});
  const bool large_tiles =
      shorter >= 48 && features.local_memory_bytes >= 4 * 64 * 65 && features.max_group_size >= 512;
  if (large_tiles) result.insert(result.begin(), TransposeTiles{groups_of(512, features), 64});
  if (features.serial_items) {
    for (const int side : {64, 32, 16})
      result.insert(result.begin(), TransposeLines{groups_of(16, features), side});
  }
  const std::optional<Block> block = as_blocks(copy, *transpose);
  if (block) {
    // A tile of whole words already reads and writes long runs.
    const bool tiles_win = large_tiles && features.gpu && copy.element_bytes == 4 && shorter >= 256;
    const LaunchSettings groups = groups_of(256, features);
    result.insert(tiles_win ? result.end() : result.begin(),
                  {TransposeBlocks{groups, 8}, TransposeBlocks{groups, 4}, TransposeBlocks{groups, 16}});
  }
  const std::vector<TransposeSlabs> slabs = slab_choices(copy, *transpose, features);
  // Blocks already move whole cache lines where both axes are made of them, or one fits in a vector.
  // In shaders they also beat slabs on a network's planes, which are neither.
  const bool in_lines = std::gcd(transpose->a, transpose->b) * copy.element_bytes % 128 == 0;
  const bool blocks_win = block && (in_lines || block->whole_a || block->whole_b || features.shader_compiler);
  const bool slabs_win = features.gpu && !blocks_win;
  result.insert(slabs_win ? result.begin() : result.end(), slabs.begin(), slabs.end());
  return result;
}

void emit_transpose(const CopyProblem& copy, const Choice& choice, Destination& to) {
  const Transpose transpose = as_transpose(copy).value();
  require_indexable(std::max(copy.source_elements, product(transpose.extents) * transpose.a * transpose.b));
  TransposeKernels::visit(choice, [&](const auto& kernel) {
    to.plan.launches.push_back(launch_of(kernel, copy, transpose, to));
  });
}

}  // namespace tensorop

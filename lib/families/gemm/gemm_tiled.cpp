#include <algorithm>
#include <cmath>

#include "families/gemm/split_k.hpp"
#include "families/map/formulas.hpp"
#include "families/window/problem.hpp"
#include "plan/arithmetic.hpp"
#include "plan/work_shares.hpp"

namespace tensorop {
namespace {

constexpr const char* portable_kernel = "gemm_tiled";
constexpr const char* tensor_core_kernel = "gemm_mma";

// A group computes m x n outputs, and holds `stages` K tiles of length k in local memory. sub_m x sub_n is
// the thread tile, or on the tensor cores the warp tile.
struct TileShape {
  int m;
  int n;
  int k;
  int sub_m;
  int sub_n;
  int stages;
  double speed;  // On large GEMMs, relative to the best. 0 leaves it to the tuner.
};

constexpr std::array portable_tilings{
    TileShape{64, 128, 16, 8, 8, 2, 1},     TileShape{128, 64, 16, 8, 8, 2, 0.97},
    TileShape{128, 128, 16, 8, 8, 2, 0.85}, TileShape{128, 128, 8, 16, 8, 2, 0},
    TileShape{128, 128, 16, 16, 8, 2, 0},   TileShape{64, 128, 8, 8, 8, 2, 0.87},
    TileShape{128, 64, 8, 8, 8, 2, 0.87},   TileShape{64, 64, 16, 8, 4, 2, 0.9},
    TileShape{32, 128, 16, 4, 8, 2, 0.82},  TileShape{128, 32, 16, 8, 4, 2, 0.82},
    TileShape{16, 128, 16, 4, 4, 2, 0.67},  TileShape{128, 16, 16, 4, 4, 2, 0.4},
    TileShape{32, 32, 16, 4, 4, 2, 0.65},   TileShape{32, 32, 8, 4, 4, 2, 0.3},
};

// For GLSL on a GPU with few registers, where Mesa spills even the smallest of those. A work item fetches one
// chunk of each operand. The speeds are guesses from the bytes that a tile reads.
constexpr std::array lean_tilings{
    TileShape{32, 32, 8, 4, 4, 1, 1},
    TileShape{16, 64, 4, 4, 4, 1, 0.8},
    TileShape{64, 16, 4, 4, 4, 1, 0.8},
};

constexpr std::array tensor_core_tilings{
    TileShape{128, 128, 32, 64, 64, 4, 0.9},  TileShape{128, 256, 64, 64, 64, 3, 1},
    TileShape{256, 128, 64, 64, 64, 3, 0.98}, TileShape{128, 128, 64, 64, 64, 3, 0.89},
    TileShape{128, 256, 32, 64, 64, 4, 0.99}, TileShape{128, 128, 32, 64, 64, 2, 0.7},
    TileShape{128, 128, 32, 64, 32, 3, 0},    TileShape{64, 256, 32, 64, 64, 4, 0.86},
    TileShape{256, 64, 32, 64, 64, 4, 0.8},   TileShape{64, 128, 32, 64, 32, 3, 0.7},
    TileShape{128, 64, 32, 32, 64, 3, 0.7},   TileShape{64, 128, 64, 32, 64, 2, 0},
    TileShape{64, 64, 64, 32, 32, 3, 0.55},   TileShape{32, 256, 32, 32, 64, 3, 0.5},
    TileShape{32, 128, 32, 32, 32, 4, 0.45},  TileShape{128, 32, 32, 32, 32, 4, 0.45},
    TileShape{16, 128, 64, 16, 32, 2, 0.25},  TileShape{16, 128, 64, 16, 32, 4, 0.26},
    TileShape{128, 16, 64, 32, 16, 2, 0.25},
};

// Starting a tile and storing it cost about as much as summing this far.
constexpr double tile_overhead = 64;
// A shorter split of K is not worth storing.
constexpr std::int64_t min_split_length = 256;
// The tile swizzle: strips of this many rows of tiles are worked through in turn, so that what they share
// stays in cache.
constexpr std::int64_t swizzle_m = 8;

bool on_tensor_cores(const Choice& choice) {
  return choice.kernel == tensor_core_kernel;
}

std::int64_t longest_split(const Gemm& gemm, const Choice& choice, const Limits& limits) {
  if (on_tensor_cores(choice)) return 8192;
  // llvmpipe ends a shader's loops after 65,535 rounds in all.
  const std::int64_t most = limits.gpu || limits.serial_items ? 4096 : 512;
  if (gemm.dtype != DType::f32) return most;
  if (gemm.has_long_sums()) return 128;
  // Equal terms can be off by a sixth of a rounding for each in a run, which must stay below half a term.
  return std::clamp<std::int64_t>(floor_power_of_two((3 << 24) / (gemm.k + 1)), 256, most);
}

std::int64_t tile_count(const Gemm& gemm, int rows, int columns) {
  return product(gemm.batch) * divide_up(gemm.m, rows) * divide_up(gemm.n, columns);
}

// Split-K: where there are too few tiles to keep the device busy, several groups share each.
std::int64_t usual_split_k(const Gemm& gemm, const TileShape& tiling, const Limits& limits) {
  const std::int64_t groups_a_unit = tiling.m * tiling.n >= 128 * 128 ? 2 : 4;
  const std::int64_t to_fill = groups_a_unit * units_to_fill(limits) / tile_count(gemm, tiling.m, tiling.n);
  return std::max<std::int64_t>(std::min(to_fill, gemm.k / min_split_length), 1);
}

// The square portable tile does better than its listed speed on f32 patches, and on matrices in GLSL.
double speed_of(const Gemm& gemm, const TileShape& tiling, const Limits& limits) {
  const bool square = tiling.m == 128 && tiling.n == 128 && tiling.sub_m == 8;
  const bool suits = gemm.windows.empty() ? limits.shader_compiler : gemm.dtype == DType::f32;
  return tiling.speed * (square && suits && limits.gpu ? 1.3 : 1);
}

double estimated_time(const Gemm& gemm, const TileShape& tiling, const Limits& limits) {
  if (tiling.speed == 0) return HUGE_VAL;
  const std::int64_t splits = usual_split_k(gemm, tiling, limits);
  const std::int64_t turns = divide_up(tile_count(gemm, tiling.m, tiling.n) * splits, units_to_fill(limits));
  // A unit has room for only one of the largest tiles, so nothing hides that.
  const double overhead = tiling.m * tiling.n > 128 * 128 ? 1.5 * tile_overhead : tile_overhead;
  const double k = static_cast<double>(divide_up(gemm.k, splits)) + overhead;
  return static_cast<double>(turns) * tiling.m * tiling.n * k / speed_of(gemm, tiling, limits);
}

void add_tilings(const Gemm& gemm, const Limits& limits, const char* kernel,
                 std::span<const TileShape> listed, std::vector<Choice>& choices) {
  std::vector<TileShape> tilings(listed.begin(), listed.end());
  std::ranges::stable_sort(tilings, {},
                           [&](const TileShape& tiling) { return estimated_time(gemm, tiling, limits); });
  const bool portable = kernel == portable_kernel;
  const int size = size_of(portable ? computed_type(gemm.dtype) : gemm.dtype);
  for (const TileShape& tiling : tilings) {
    const int own = tiling.sub_m * tiling.sub_n;
    const int group = tiling.m * tiling.n / own * (portable ? 1 : 32);
    const int bytes = tiling.stages * tiling.k * (tiling.m + tiling.n + (portable ? 8 : 0)) * size;
    const bool too_many_registers =
        portable && (limits.few_registers ? own > 16 : own * size > (limits.gpu ? 512 : 256));
    const int room = portable ? limits.local_memory_bytes : limits.tensor_core_bytes;
    if (group > limits.max_group_size || bytes > room || too_many_registers) continue;
    // With a short K, much of a tile's time goes into addresses.
    const bool fixed = !portable && gemm.k <= 128 && gemm.outputs() >= (1 << 24);
    choices.push_back(make_choice(kernel, limits, group)
                          .with("fixed", fixed ? 1 : 0)
                          .with("tile_m", tiling.m)
                          .with("tile_n", tiling.n)
                          .with("tile_k", tiling.k)
                          .with(portable ? "thread_m" : "warp_m", tiling.sub_m)
                          .with(portable ? "thread_n" : "warp_n", tiling.sub_n)
                          .with("stages", tiling.stages)
                          .with("split_k", usual_split_k(gemm, tiling, limits)));
    choices.back().any_shape = true;
  }
}

void describe_windows(const Gemm& gemm, int lanes, LaunchBuilder& launch) {
  const auto each = [&](std::int64_t WindowAxis::*field) {
    Shape values;
    for (const WindowAxis& axis : gemm.windows) values.push_back(axis.*field);
    return values;
  };
  launch.define("AXES", std::ssize(gemm.windows));
  launch.define("TRANSPOSED", gemm.transposed ? 1 : 0);
  launch.divisor("tap_chunks", std::max<std::int64_t>(gemm.channels / lanes, 1));
  launch.arguments("input", each(&WindowAxis::input));
  launch.divisors("output", each(&WindowAxis::output));
  launch.divisors("taps", each(&WindowAxis::kernel));
  launch.divisors("stride", each(&WindowAxis::stride));
  launch.arguments("dilation", each(&WindowAxis::dilation));
  launch.arguments("pad", each(&WindowAxis::pad_before));
}

void add_launches(const Gemm& gemm, const Choice& choice, const SplitK& split_k, Destination& to) {
  const int lanes = operand_lanes(choice);
  const std::int64_t m_tiles = divide_up(gemm.m, choice["tile_m"]);
  const std::int64_t n_tiles = divide_up(gemm.n, choice["tile_n"]);
  const std::int64_t tiles = tile_count(gemm, choice["tile_m"], choice["tile_n"]);
  Shape k_major;
  Shape im2col;
  Shape pitches;
  for (const Operand& operand : gemm.operands) {
    k_major.push_back(operand.k_major() ? 1 : 0);
    im2col.push_back(operand.im2col ? 1 : 0);
    pitches.push_back((operand.k_major() ? operand.mn_stride : operand.k_stride) / lanes);
  }

  const std::string_view stored =
      gemm.dtype == DType::f64 ? "Real4" : chunk_type(std::int64_t{lanes} * size_of(gemm.dtype));
  LaunchBuilder launch(choice.kernel, choice);
  launch.define("TILE_M", choice["tile_m"]);
  launch.define("TILE_N", choice["tile_n"]);
  launch.define("TILE_K", choice["tile_k"]);
  if (on_tensor_cores(choice)) {
    launch.relies_on(FastPath::gemm_mma);
    launch.define("WARP_M", choice["warp_m"]);
    launch.define("WARP_N", choice["warp_n"]);
    launch.define("BFLOAT", gemm.dtype == DType::bf16 ? 1 : 0);
    launch.define("OVERLAPS", !gemm.windows.empty() && gemm.channels < 32 ? 1 : 0);
  } else {
    launch.define("THREAD_M", choice["thread_m"]);
    launch.define("THREAD_N", choice["thread_n"]);
    launch.define("Stored", stored);
    const std::int64_t edges = choice["tile_m"] + choice["tile_n"];
    if (choice["stages"] == 1) launch.local_array("k_tiles", "Real", choice["tile_k"] * edges);
    if (choice["stages"] == 2) launch.local_array("stages", "Real4", choice["tile_k"] * (edges / 4 + 2) * 2);
  }
  launch.define("STAGES", choice["stages"]);
  launch.define("SWIZZLE_M", swizzle_m);
  launch.define("LANES", lanes);
  launch.define_list("K_MAJOR", k_major);
  launch.define_list("IM2COL", im2col);
  launch.arguments("pitch", pitches);
  launch.divisor("tiles", tiles);
  launch.divisor("matrix_tiles", m_tiles * n_tiles);
  launch.divisor("swizzle_tiles", swizzle_m * n_tiles);
  launch.argument("m_tiles", m_tiles);
  if (!gemm.windows.empty()) describe_windows(gemm, lanes, launch);
  add_gemm_launches(gemm, split_k, output_lanes(gemm, split_k, lanes), {stored, stored}, launch,
                    tiles * split_k.splits, to);
}

}  // namespace

std::vector<Choice> tiled_choices(const Gemm& gemm, const Limits& limits) {
  std::vector<Choice> result;
  if (limits.tensor_core_bytes > 0 && size_of(gemm.dtype) == 2) {
    add_tilings(gemm, limits, tensor_core_kernel, tensor_core_tilings, result);
  }
  if (limits.few_registers && limits.shader_compiler)
    add_tilings(gemm, limits, portable_kernel, lean_tilings, result);
  add_tilings(gemm, limits, portable_kernel, portable_tilings, result);
  if (result.empty()) throw unsupported("its groups and its local memory are too small for any tile");
  const Choice usual = result.front();
  for (const int splits : {1, usual["split_k"] / 2, 2 * usual["split_k"]}) {
    if (splits > 0 && splits * usual["tile_k"] <= gemm.k) result.push_back(usual.with("split_k", splits));
  }
  result.push_back(usual.with("fixed", 1 - usual["fixed"]));
  return result;
}

int operand_lanes(const Choice& choice) {
  return on_tensor_cores(choice) ? 8 : 4;
}

void emit_tiled(const Gemm& gemm, const Choice& choice, Destination& to) {
  const SplitK split_k(gemm.k, choice["split_k"], choice["tile_k"], longest_split(gemm, choice, to.limits));
  add_launches(gemm, choice, split_k, to);
}

}  // namespace tensorop

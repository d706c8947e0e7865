#include "families/gemm/tiles.hpp"

#include <algorithm>
#include <cmath>

#include "plan/arithmetic.hpp"
#include "plan/launch_builder.hpp"
#include "plan/work_shares.hpp"

namespace tensorop {
namespace {

std::vector<TileShape> all_tile_shapes() {
  using enum MainLoop;
  return {
      {portable, 64, 128, 16, 8, 8, 2, 1},
      {portable, 128, 64, 16, 8, 8, 2, 0.97},
      {portable, 128, 128, 16, 8, 8, 2, 0.85},
      {portable, 128, 128, 8, 16, 8, 2, 0},
      {portable, 128, 128, 16, 16, 8, 2, 0},
      {portable, 64, 128, 8, 8, 8, 2, 0.87},
      {portable, 128, 64, 8, 8, 8, 2, 0.87},
      {portable, 64, 64, 16, 8, 4, 2, 0.9},
      {portable, 32, 128, 16, 4, 8, 2, 0.82},
      {portable, 128, 32, 16, 8, 4, 2, 0.82},
      {portable, 16, 128, 16, 4, 4, 2, 0.67},
      {portable, 128, 16, 16, 4, 4, 2, 0.4},
      {portable, 32, 32, 16, 4, 4, 2, 0.65},
      {portable, 32, 32, 8, 4, 4, 2, 0.3},
      // A work item fetches one chunk of each operand. The speeds are guesses from the bytes that a tile
      // reads.
      {lean, 32, 32, 8, 4, 4, 1, 1},
      {lean, 16, 64, 4, 4, 4, 1, 0.8},
      {lean, 64, 16, 4, 4, 4, 1, 0.8},
      // The speeds on the tensor cores are measured on Hopper.
      {mma, 128, 128, 32, 64, 64, 4, 0.9},
      {mma, 128, 256, 64, 64, 64, 3, 1},
      {mma, 256, 128, 64, 64, 64, 3, 0.98},
      {mma, 128, 128, 64, 64, 64, 3, 0.89},
      {mma, 128, 256, 32, 64, 64, 4, 0.99},
      {mma, 128, 128, 32, 64, 64, 2, 0.7},
      {mma, 128, 128, 32, 64, 32, 3, 0},
      {mma, 64, 256, 32, 64, 64, 4, 0.86},
      {mma, 256, 64, 32, 64, 64, 4, 0.8},
      {mma, 64, 128, 32, 64, 32, 3, 0.7},
      {mma, 128, 64, 32, 32, 64, 3, 0.7},
      {mma, 64, 128, 64, 32, 64, 2, 0},
      {mma, 64, 64, 64, 32, 32, 3, 0.55},
      {mma, 32, 256, 32, 32, 64, 3, 0.5},
      {mma, 32, 128, 32, 32, 32, 4, 0.45},
      {mma, 128, 32, 32, 32, 32, 4, 0.45},
      {mma, 16, 128, 64, 16, 32, 2, 0.25},
      {mma, 16, 128, 64, 16, 32, 4, 0.26},
      {mma, 128, 16, 64, 32, 16, 2, 0.25},
      {f64_mma, 128, 128, 16, 64, 32, 4, 1},
      {f64_mma, 128, 128, 16, 32, 32, 4, 0},
      {f64_mma, 128, 128, 16, 32, 64, 4, 0},
      {f64_mma, 128, 64, 16, 64, 32, 3, 0.95},
      {f64_mma, 64, 128, 16, 32, 64, 3, 0},
      {f64_mma, 64, 64, 16, 32, 32, 3, 0.85},
      {f64_mma, 64, 64, 16, 32, 32, 2, 0.75},
      {f64_mma, 32, 32, 16, 16, 16, 3, 0.45},
      {integer_mma, 128, 128, 64, 64, 64, 4, 1},
      {integer_mma, 128, 256, 64, 64, 64, 4, 0.95},
      {integer_mma, 64, 128, 64, 64, 32, 3, 0.89},
      {integer_mma, 128, 128, 64, 64, 32, 4, 0.87},
      {integer_mma, 64, 64, 128, 32, 32, 3, 0.78},
      {integer_mma, 32, 128, 64, 32, 32, 4, 0.71},
      {integer_mma, 32, 128, 128, 32, 32, 4, 0.7},
      {integer_mma, 16, 128, 128, 16, 32, 4, 0.45},
      // One stage leaves room for twice the groups.
      {matrices, 128, 128, 32, 64, 64, 1, 1},
      {matrices, 128, 256, 32, 64, 64, 1, 1},
      {matrices, 128, 128, 64, 64, 64, 1, 0.86},
      {matrices, 256, 128, 32, 64, 64, 1, 0.9},
      {matrices, 128, 128, 32, 64, 32, 1, 0},
      {matrices, 128, 128, 32, 64, 32, 2, 0.78},
      {matrices, 64, 128, 32, 32, 64, 1, 0.7},
      {matrices, 128, 64, 32, 64, 32, 1, 0.7},
      {matrices, 64, 64, 64, 32, 32, 1, 0.55},
      {matrices, 64, 64, 32, 32, 32, 2, 0.48},
      {matrices, 32, 128, 32, 32, 32, 1, 0.35},
      {matrices, 128, 32, 32, 32, 32, 1, 0.35},
      {matrices, 16, 128, 32, 16, 32, 1, 0.2},
  };
}

// The square portable tile does better than its listed speed on f32 patches, and on matrices in GLSL.
double speed_of(const Contraction& gemm, const TileShape& tile, const Features& features) {
  const bool square = tile.m == 128 && tile.n == 128 && tile.sub_m == 8;
  const bool suits = gemm.images() == nullptr ? features.shader_compiler : gemm.dtype() == DType::f32;
  return tile.speed * (square && suits && features.gpu ? 1.3 : 1);
}

// Starting a tile and storing it cost about as much as summing this far.
double tile_overhead(const TileShape& tile) {
  if (tile.loop == MainLoop::integer_mma) return 192;
  // A compute unit has room for only one of the largest tiles, so nothing hides its start.
  return tile.m * tile.n > 128 * 128 ? 96 : 64;
}

double estimated_time(const Contraction& gemm, const TileShape& tile, const Features& features) {
  if (tile.speed == 0) return HUGE_VAL;
  const std::int64_t splits = default_split_k(gemm, tile.m, tile.n, features);
  const std::int64_t waves = divide_up(tile_count(gemm, tile.m, tile.n) * splits, units_to_fill(features));
  const double k = static_cast<double>(divide_up(gemm.k(), splits)) + tile_overhead(tile);
  return static_cast<double>(waves) * tile.m * tile.n * k / speed_of(gemm, tile, features);
}

}  // namespace

void define_matrices(LaunchBuilder& launch, const CooperativeMatrices& shape) {
  launch.define("MATRIX_M", shape.m);
  launch.define("MATRIX_N", shape.n);
  launch.define("MATRIX_K", shape.k);
  if (shape.nvidia) launch.define("NVIDIA_MATRICES", 1);
}

std::int64_t tile_count(const Contraction& gemm, int rows, int columns) {
  return product(gemm.batch) * divide_up(gemm.m(), rows) * divide_up(gemm.n(), columns);
}

std::int64_t default_split_k(const Contraction& gemm, int rows, int columns, const Features& features) {
  const bool of_bytes = is_integer(gemm.dtype());
  // A shorter split is not worth storing.
  const std::int64_t shortest = of_bytes ? 512 : 256;
  const std::int64_t occupancy = of_bytes || rows * columns >= 128 * 128 ? 2 : 4;
  const std::int64_t to_fill = occupancy * units_to_fill(features) / tile_count(gemm, rows, columns);
  // Long sums are taken 128 terms a launch. More splits save launches, while their sums stay in the cache.
  const std::int64_t to_save_launches =
      gemm.has_long_sums() ? std::min(gemm.k() / 256 + 1, (1 << 23) / gemm.outputs()) : 1;
  return std::max<std::int64_t>(
      {std::min(to_fill, gemm.k() / shortest), features.gpu ? to_save_launches : 1, 1});
}

std::vector<TileShape> ranked_tiles(MainLoop loop, const Contraction& gemm, const Features& features) {
  std::vector<TileShape> tiles = all_tile_shapes();
  std::erase_if(tiles, [&](const TileShape& tile) { return tile.loop != loop; });
  std::ranges::stable_sort(tiles, {},
                           [&](const TileShape& tile) { return estimated_time(gemm, tile, features); });
  return tiles;
}

}  // namespace tensorop

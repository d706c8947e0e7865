#include <algorithm>
#include <cmath>

#include "families/gemm/gemm.hpp"
#include "families/map/formulas.hpp"
#include "families/window/problem.hpp"
#include "plan/arithmetic.hpp"
#include "plan/work_shares.hpp"

namespace tensorop {
namespace {

constexpr const char* portable_kernel = "product_tiles";
constexpr const char* matrix_unit_kernel = "product_mma";

// A group computes rows x columns outputs, and holds `stages` slices of `depth` in local memory. Each of its
// work items, or on the matrix units each warp, has own_rows x own_columns of them.
struct TileShape {
  int rows;
  int columns;
  int depth;
  int own_rows;
  int own_columns;
  int stages;
  double speed;  // On large products, relative to the best. 0 leaves it to the tuner.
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

constexpr std::array matrix_unit_tilings{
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
// A shorter part of a sum is not worth storing.
constexpr std::int64_t min_part_length = 256;
// Bands of this many rows of tiles are worked through in turn, so that what they share stays in cache.
constexpr std::int64_t band_rows = 8;

bool on_matrix_units(const Choice& choice) {
  return choice.kernel == matrix_unit_kernel;
}

std::int64_t longest_part(const Product& product, const Choice& choice, const Limits& limits) {
  if (on_matrix_units(choice)) return 8192;
  // llvmpipe ends a shader's loops after 65,535 rounds in all.
  const std::int64_t most = limits.gpu || limits.serial_items ? 4096 : 512;
  if (product.dtype != DType::f32) return most;
  // Equal terms can be off by a sixth of a rounding for each in a run, which must stay below half a term.
  return std::clamp<std::int64_t>(floor_power_of_two((3 << 24) / (product.depth + 1)), 256, most);
}

std::int64_t tile_count(const Product& product, int rows, int columns) {
  return tensorop::product(product.batch) * divide_up(product.rows, rows) *
         divide_up(product.columns, columns);
}

// Where there are too few tiles to keep the device busy, several groups share each.
std::int64_t usual_parts(const Product& product, const TileShape& tiling, const Limits& limits) {
  const std::int64_t groups_a_unit = tiling.rows * tiling.columns >= 128 * 128 ? 2 : 4;
  const std::int64_t to_fill =
      groups_a_unit * units_to_fill(limits) / tile_count(product, tiling.rows, tiling.columns);
  return std::max<std::int64_t>(std::min(to_fill, product.depth / min_part_length), 1);
}

// The square portable tile does better than its listed speed on f32 patches, and on matrices in GLSL.
double speed_of(const Product& product, const TileShape& tiling, const Limits& limits) {
  const bool square = tiling.rows == 128 && tiling.columns == 128 && tiling.own_rows == 8;
  const bool suits = product.windows.empty() ? limits.language == Backend::gles : product.dtype == DType::f32;
  return tiling.speed * (square && suits && limits.gpu ? 1.3 : 1);
}

double estimated_time(const Product& product, const TileShape& tiling, const Limits& limits) {
  if (tiling.speed == 0) return HUGE_VAL;
  const std::int64_t parts = usual_parts(product, tiling, limits);
  const std::int64_t turns =
      divide_up(tile_count(product, tiling.rows, tiling.columns) * parts, units_to_fill(limits));
  // A unit has room for only one of the largest tiles, so nothing hides that.
  const double overhead = tiling.rows * tiling.columns > 128 * 128 ? 1.5 * tile_overhead : tile_overhead;
  const double depth = static_cast<double>(divide_up(product.depth, parts)) + overhead;
  return static_cast<double>(turns) * tiling.rows * tiling.columns * depth /
         speed_of(product, tiling, limits);
}

void add_tilings(const Product& product, const Limits& limits, const char* kernel,
                 std::span<const TileShape> listed, std::vector<Choice>& choices) {
  std::vector<TileShape> tilings(listed.begin(), listed.end());
  std::ranges::stable_sort(tilings, {},
                           [&](const TileShape& tiling) { return estimated_time(product, tiling, limits); });
  const bool portable = kernel == portable_kernel;
  const int size = size_of(portable ? computed_type(product.dtype) : product.dtype);
  for (const TileShape& tiling : tilings) {
    const int own = tiling.own_rows * tiling.own_columns;
    const int group = tiling.rows * tiling.columns / own * (portable ? 1 : 32);
    const int bytes =
        tiling.stages * tiling.depth * (tiling.rows + tiling.columns + (portable ? 8 : 0)) * size;
    const bool too_many_registers = portable && own * size > (limits.gpu ? 512 : 256);
    const int room = portable ? limits.local_memory_bytes : limits.matrix_unit_bytes;
    if (group > limits.max_group_size || bytes > room || too_many_registers) continue;
    // With a short sum, much of a tile's time goes into addresses.
    const bool fixed = !portable && product.depth <= 128 && product.outputs() >= (1 << 24);
    choices.push_back(make_choice(kernel, limits, group)
                          .with("fixed", fixed ? 1 : 0)
                          .with("rows", tiling.rows)
                          .with("columns", tiling.columns)
                          .with("depth", tiling.depth)
                          .with("own_rows", tiling.own_rows)
                          .with("own_columns", tiling.own_columns)
                          .with("stages", tiling.stages)
                          .with("parts", usual_parts(product, tiling, limits)));
    choices.back().any_shape = true;
  }
}

void describe_windows(const Product& product, int lanes, LaunchBuilder& launch) {
  const auto each = [&](std::int64_t WindowAxis::*field) {
    Shape values;
    for (const WindowAxis& axis : product.windows) values.push_back(axis.*field);
    return values;
  };
  launch.define("AXES", std::ssize(product.windows));
  launch.define("TRANSPOSED", product.transposed ? 1 : 0);
  launch.divisor("tap_chunks", product.channels / lanes);
  launch.arguments("input", each(&WindowAxis::input));
  launch.divisors("output", each(&WindowAxis::output));
  launch.divisors("taps", each(&WindowAxis::kernel));
  launch.divisors("stride", each(&WindowAxis::stride));
  launch.arguments("dilation", each(&WindowAxis::dilation));
  launch.arguments("pad", each(&WindowAxis::pad_before));
}

void add_launches(const Product& product, const Choice& choice, const SumPlan& sum, Destination& to) {
  const int lanes = factor_lanes(choice);
  const std::int64_t row_tiles = divide_up(product.rows, choice["rows"]);
  const std::int64_t column_tiles = divide_up(product.columns, choice["columns"]);
  const std::int64_t tiles = tile_count(product, choice["rows"], choice["columns"]);
  Shape along;
  Shape patches;
  Shape pitches;
  for (const Factor& factor : product.factors) {
    along.push_back(factor.along() ? 1 : 0);
    patches.push_back(factor.patches ? 1 : 0);
    pitches.push_back((factor.along() ? factor.line_stride : factor.depth_stride) / lanes);
  }

  LaunchBuilder launch(choice.kernel, choice);
  launch.define("TILE_ROWS", choice["rows"]);
  launch.define("TILE_COLUMNS", choice["columns"]);
  launch.define("TILE_DEPTH", choice["depth"]);
  launch.define("OWN_ROWS", choice["own_rows"]);
  launch.define("OWN_COLUMNS", choice["own_columns"]);
  launch.define("STAGES", choice["stages"]);
  launch.define("BAND_ROWS", band_rows);
  launch.define("LANES", lanes);
  launch.define("A_UNIT", unit_type(lanes * size_of(product.dtype)));
  launch.define("B_UNIT", "A_UNIT");
  launch.define("BFLOAT", product.dtype == DType::bf16 ? 1 : 0);
  launch.define("OVERLAPS", !product.windows.empty() && product.channels < 32 ? 1 : 0);
  launch.define_list("ALONG", along);
  launch.define_list("PATCHES", patches);
  launch.arguments("pitch", pitches);
  launch.divisor("tiles", tiles);
  launch.divisor("matrix_tiles", row_tiles * column_tiles);
  launch.divisor("band_tiles", band_rows * column_tiles);
  launch.argument("row_tiles", row_tiles);
  if (!product.windows.empty()) describe_windows(product, lanes, launch);
  add_product_launches(product, sum, output_lanes(product, sum, lanes), launch, tiles * sum.parts, to);
}

}  // namespace

std::vector<Choice> tiled_choices(const Product& product, const Limits& limits) {
  std::vector<Choice> result;
  if (limits.matrix_unit_bytes > 0 && size_of(product.dtype) == 2) {
    add_tilings(product, limits, matrix_unit_kernel, matrix_unit_tilings, result);
  }
  add_tilings(product, limits, portable_kernel, portable_tilings, result);
  if (result.empty()) throw unsupported("its groups and its local memory are too small for any tile");
  const Choice usual = result.front();
  for (const int parts : {1, usual["parts"] / 2, 2 * usual["parts"]}) {
    if (parts > 0 && parts * usual["depth"] <= product.depth) result.push_back(usual.with("parts", parts));
  }
  result.push_back(usual.with("fixed", 1 - usual["fixed"]));
  return result;
}

int factor_lanes(const Choice& choice) {
  return on_matrix_units(choice) ? 8 : 4;
}

void emit_tiled(const Product& product, const Choice& choice, Destination& to) {
  const SumPlan sum(product.depth, choice["parts"], choice["depth"],
                    longest_part(product, choice, to.limits));
  add_launches(product, choice, sum, to);
}

}  // namespace tensorop

#include "harness/compare/heatmap.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "plan/arithmetic.hpp"
#include "tensor/parallel.hpp"

namespace tensorop {
namespace {

constexpr std::int64_t canvas = 1024;  // The longer side, roughly.
constexpr std::int64_t most_tiles = 256;
constexpr std::int64_t gap = 3;

/// A cell holds a mismatch's absolute error, or one of these.
constexpr double equal = -2;
constexpr double tolerated = -1;

using Colour = std::array<int, 3>;

/// The tensor as planes x rows x columns x channels.
struct Planes {
  std::int64_t count = 1;
  std::int64_t rows = 1;
  std::int64_t columns = 1;
  std::int64_t channels = 1;
  std::string description;
};

Planes planes_of(const TensorInfo& info) {
  const Shape& shape = info.shape;
  const std::int64_t elements = std::max<std::int64_t>(info.elements(), 1);
  if (info.rank() < 2 || info.elements() == 0) {
    const auto columns = static_cast<std::int64_t>(std::pow(10, std::ceil(std::log10(elements) / 2)));
    return {1, divide_up(elements, columns), std::min(columns, elements), 1,
            fmt::format("rows of {} elements", columns)};
  }
  const bool image =
      info.rank() >= 3 && shape.back() <= 4 && shape[shape.size() - 2] > 4 && shape[shape.size() - 3] > 4;
  const std::size_t across = shape.size() - (image ? 2 : 1);
  Planes planes{1, shape[across - 1], shape[across], image ? shape.back() : 1,
                fmt::format("axis {} runs down and axis {} across", across - 1, across)};
  planes.count = elements / (planes.rows * planes.columns * planes.channels);
  if (image) planes.description += ", with the channels folded";
  return planes;
}

/// One direction of a tile: several elements to a cell, or several pixels.
struct Axis {
  std::int64_t elements_per_cell;
  std::int64_t cells;
  std::int64_t pixels_per_cell;

  Axis(std::int64_t extent, std::int64_t room, std::int64_t zoom)
      // A cell is at least two pixels, or a lone mismatch would be too small to notice.
      : elements_per_cell(divide_up(extent, room / 2)),
        cells(divide_up(extent, elements_per_cell)),
        pixels_per_cell(std::max({zoom, std::int64_t{2}, 16 / cells})) {}

  [[nodiscard]] std::int64_t pixels() const { return cells * pixels_per_cell; }
};

struct Grid {
  std::int64_t planes_per_tile;
  std::int64_t tiles;
  std::int64_t tiles_across;
  Axis down;
  Axis across;
};

Grid grid_for(const Planes& planes) {
  const std::int64_t planes_per_tile = divide_up(planes.count, most_tiles);
  const std::int64_t tiles = divide_up(planes.count, planes_per_tile);
  const auto tiles_across = static_cast<std::int64_t>(std::ceil(std::sqrt(tiles)));
  const std::int64_t room = canvas / tiles_across;
  const std::int64_t zoom = std::min<std::int64_t>(32, room / std::max(planes.rows, planes.columns));
  return {planes_per_tile, tiles, tiles_across, {planes.rows, room, zoom}, {planes.columns, room, zoom}};
}

std::vector<double> worst_per_cell(const Planes& planes, const Grid& grid, const Tolerance& tolerance,
                                   const TensorReader& actual, const TensorReader& expected) {
  std::vector<double> cells(static_cast<std::size_t>(grid.tiles * grid.down.cells * grid.across.cells),
                            equal);
  const std::int64_t row_size = planes.columns * planes.channels;
  const std::int64_t tile_size = grid.planes_per_tile * planes.rows * row_size;
  const DType type = actual.dtype();
  const auto add_block = [&](Range block) {
    const Tensor actual_block = actual.read(block);
    const Tensor expected_block = expected.read(block);
    for (std::int64_t i = block.first; i < block.first + block.count; ++i) {
      const Bits a = actual_block.bits(i - block.first);
      const Bits e = expected_block.bits(i - block.first);
      if (!mismatch_error(type, a, e, {})) continue;
      const std::int64_t y = i / row_size % planes.rows / grid.down.elements_per_cell;
      const std::int64_t x = i % row_size / planes.channels / grid.across.elements_per_cell;
      double& cell = cells[(i / tile_size * grid.down.cells + y) * grid.across.cells + x];
      cell = std::max(cell, mismatch_error(type, a, e, tolerance).value_or(tolerated));
    }
  };
  parallel_for({0, grid.tiles}, (1 << 20) / tile_size, [&](Range tiles) {
    const std::int64_t end = std::min(actual.elements(), (tiles.first + tiles.count) * tile_size);
    const std::int64_t block = block_bytes / size_of(type);
    for (std::int64_t first = tiles.first * tile_size; first < end; first += block)
      add_block({first, std::min(block, end - first)});
  });
  return cells;
}

/// The least and the greatest finite error that is drawn.
struct Scale {
  double low = HUGE_VAL;
  double high = 0;

  [[nodiscard]] Colour colour(double cell) const {
    if (cell == equal) return {24, 24, 28};
    if (cell == tolerated) return {40, 70, 130};
    if (std::isinf(cell)) return {255, 0, 255};
    const double heat = high > low ? (std::log(cell) - std::log(low)) / (std::log(high) - std::log(low)) : 1;
    return {255, static_cast<int>(230 - 200 * heat), static_cast<int>(90 - 60 * heat)};
  }
};

Tensor paint(const Grid& grid, const std::vector<double>& cells, const Scale& scale) {
  constexpr Colour frame{128, 128, 128};
  const std::int64_t tile_height = grid.down.pixels() + gap;
  const std::int64_t tile_width = grid.across.pixels() + gap;
  const std::int64_t height = divide_up(grid.tiles, grid.tiles_across) * tile_height + gap;
  const std::int64_t width = grid.tiles_across * tile_width + gap;
  Tensor image({DType::u8, {height, width, 3}});
  for (std::int64_t y = 0; y < height; ++y) {
    for (std::int64_t x = 0; x < width; ++x) {
      const std::int64_t tile = y / tile_height * grid.tiles_across + x / tile_width;
      const std::int64_t top = y % tile_height - gap;
      const std::int64_t left = x % tile_width - gap;
      const std::int64_t cell =
          (tile * grid.down.cells + top / grid.down.pixels_per_cell) * grid.across.cells +
          left / grid.across.pixels_per_cell;
      const Colour colour = top < 0 || left < 0 || tile >= grid.tiles ? frame : scale.colour(cells[cell]);
      for (int channel = 0; channel < 3; ++channel)
        image.set_bits((y * width + x) * 3 + channel, colour[channel]);
    }
  }
  return image;
}

std::string legend(const Planes& planes, const Grid& grid, const Scale& scale) {
  std::string text = planes.description;
  if (grid.tiles > 1) {
    text += fmt::format("; {} tiles, in reading order, for the leading axes", grid.tiles);
    if (grid.planes_per_tile > 1) text += fmt::format(" ({} planes each)", grid.planes_per_tile);
  }
  if (grid.down.elements_per_cell * grid.across.elements_per_cell > 1) {
    text += fmt::format("; a cell is the worst of {}x{} elements", grid.down.elements_per_cell,
                        grid.across.elements_per_cell);
  }
  text += "\nblack: equal; blue: within the tolerance; ";
  if (scale.high > scale.low)
    text += fmt::format("yellow to red: off by {:.3g} to {:.3g}; ", scale.low, scale.high);
  if (scale.high == scale.low) text += fmt::format("red: off by {:.3g}; ", scale.high);
  return text + "magenta: NaN or infinity unmatched";
}

}  // namespace

Heatmap draw_heatmap(const Comparison& comparison, const TensorReader& actual, const TensorReader& expected) {
  const Planes planes = planes_of(actual.info());
  const Grid grid = grid_for(planes);
  const std::vector<double> cells = worst_per_cell(planes, grid, comparison.tolerance, actual, expected);
  Scale scale;
  for (const double cell : cells) {
    if (cell > 0 && std::isfinite(cell)) scale = {std::min(scale.low, cell), std::max(scale.high, cell)};
  }
  return {paint(grid, cells, scale), legend(planes, grid, scale)};
}

}  // namespace tensorop

// A shard holds only the image rows that its boxes read, so the host works out its taps to learn which.

#include <algorithm>
#include <bit>
#include <cmath>

#include "families/sample/problem.hpp"
#include "plan/sharder.hpp"

namespace tensorop {
namespace {

// Where one output row or column lies in the image: `weight` of the way from `low` to `high`.
struct Tap {
  std::int64_t low = 0;
  std::int64_t high = 0;
  float weight = 0;
  bool inside = true;
};

// The same arithmetic as tap_along in sample_taps.inc.
Tap tap_along(float from, float to, std::int64_t i, std::int64_t count, std::int64_t pixels,
              bool interpolate) {
  const auto last = static_cast<float>(pixels - 1);
  float position =
      count > 1 ? from * last + static_cast<float>(i) * ((to - from) * last / static_cast<float>(count - 1))
                : static_cast<float>(0.5 * (from + to) * static_cast<double>(pixels - 1));
  if (from >= 0 && from <= 1 && to >= 0 && to <= 1) position = std::clamp(position, 0.0F, last);
  if (std::isnan(position) || position < 0 || position > last) return {.inside = false};
  const auto pixel = [&](float whole) { return std::min(static_cast<std::int64_t>(whole), pixels - 1); };
  if (!interpolate) return {pixel(std::round(position)), pixel(std::round(position))};
  return {pixel(std::floor(position)), pixel(std::ceil(position)), position - std::floor(position)};
}

// Rows count through all the images.
struct TileTaps {
  std::vector<Tap> rows;
  std::vector<Tap> columns;
};

TileTaps taps_of(const SampleProblem& problem, const Operands& operands, const Tile& tile) {
  const std::int64_t count = tile.extents[0];
  const auto read = [&](ValueId store, DType type, std::int64_t each) {
    Tensor values(TensorInfo{type, {count * each}});
    (*tile.read)({store, box_in({problem.boxes}, each * size_of(type), {tile.first[0]}, {count})},
                 values.bytes());
    return values;
  };
  const Tensor boxes = read(operands.reads[1], DType::f32, 4);
  const Tensor indices = read(operands.reads[2], problem.index_type, 1);
  const Shape& image = problem.image.shape;
  TileTaps taps;
  for (std::int64_t box = 0; box < count; ++box) {
    const auto edge = [&](int which) { return static_cast<float>(boxes.value(4 * box + which)); };
    const std::int64_t index = to_signed(problem.index_type, indices.bits(box));
    const std::int64_t top = std::clamp<std::int64_t>(index, 0, image[0] - 1) * image[1];
    for (std::int64_t row = tile.first[1]; row < tile.first[1] + tile.extents[1]; ++row) {
      const Tap tap = tap_along(edge(0), edge(2), row, problem.rows, image[1], problem.interpolate);
      taps.rows.push_back(
          {top + tap.low, top + tap.high, tap.weight, tap.inside && index >= 0 && index < image[0]});
    }
    for (std::int64_t column = tile.first[2]; column < tile.first[2] + tile.extents[2]; ++column)
      taps.columns.push_back(
          tap_along(edge(1), edge(3), column, problem.columns, image[2], problem.interpolate));
  }
  return taps;
}

// Renumbers the taps by the positions that are in use, and returns those. There is at least one.
Shape compact(std::vector<Tap>& taps) {
  Shape used;
  for (const Tap& tap : taps) {
    if (tap.inside) used.insert(used.end(), {tap.low, tap.high});
  }
  if (used.empty()) used.push_back(0);
  std::ranges::sort(used);
  used.erase(std::unique(used.begin(), used.end()), used.end());
  for (Tap& tap : taps) {
    for (std::int64_t* position : {&tap.low, &tap.high})
      *position = tap.inside ? std::ranges::lower_bound(used, *position) - used.begin() : 0;
  }
  return used;
}

// Counts the taps from the lowest position in use, and returns the range that they cover.
Range trim(std::vector<Tap>& taps, std::int64_t pixels) {
  Range used{pixels - 1, 1};
  for (const Tap& tap : taps) used.first = tap.inside ? std::min(used.first, tap.low) : used.first;
  for (Tap& tap : taps) {
    for (std::int64_t* position : {&tap.low, &tap.high}) {
      *position = tap.inside ? *position - used.first : 0;
      used.count = std::max(used.count, *position + 1);
    }
  }
  return used;
}

Tensor tap_table(const SampleProblem& part, const TileTaps& taps) {
  Tensor table(TensorInfo{DType::i32, {part.taps(), 4}});
  std::int64_t word = 0;
  const auto add = [&](const Tap& tap, std::int64_t stride) {
    const std::int64_t weight = std::bit_cast<std::uint32_t>(tap.weight);
    for (const std::int64_t value : {tap.inside ? tap.low * stride : -1, tap.high * stride, weight, word / 4})
      table.set_bits(word++, static_cast<std::uint32_t>(value));
  };
  const std::int64_t pixel_chunks = part.pixel_chunks();
  for (const Tap& tap : taps.rows) add(tap, part.image.shape[2] * pixel_chunks);
  for (const Tap& tap : taps.columns) add(tap, pixel_chunks);
  return table;
}

// The pixels that some of a box's samples along an axis lie among, if the box is the whole image.
std::int64_t reach_of(std::int64_t samples, std::int64_t all_samples, std::int64_t pixels) {
  return std::min(divide_up((pixels - 1) * (samples - 1), std::max<std::int64_t>(all_samples - 1, 1)) + 2,
                  pixels);
}

// The shard's one image is made of the rows that its boxes read, in whichever image they lie. Until the boxes
// can be read, each is taken to cover an image.
Shard sample_shard(const SampleProblem& problem, const Operands& operands, const Shape& space,
                   const Tile& tile) {
  const Shape& image = problem.image.shape;
  SampleProblem part = problem;
  part.boxes = tile.extents[0];
  part.rows = tile.extents[1];
  part.columns = tile.extents[2];
  part.given_taps = true;
  const std::int64_t box_rows = std::min(2 * part.rows, reach_of(part.rows, problem.rows, image[1]));
  BoxAxis rows{std::min(part.boxes * box_rows, image[0] * image[1]), image[2] * image[3]};
  Range columns{0, part.boxes > 1 ? image[2] : reach_of(part.columns, problem.columns, image[2])};
  TileTaps taps;
  if (tile.read != nullptr) {
    taps = taps_of(problem, operands, tile);
    rows.positions = std::make_shared<const Shape>(compact(taps.rows));
    rows.extent = std::ssize(*rows.positions);
    columns = trim(taps.columns, image[2]);
  }
  part.image.shape = {1, rows.extent, columns.count, tile.extents[3]};
  const Box pixels = strided_box(size_of(problem.image.dtype), columns.first * image[3] + tile.first[3],
                                 {rows, {columns.count, image[3]}, {tile.extents[3], 1}});
  Region table{.box = {0, part.taps() * 4 * size_of(DType::i32)}};
  if (tile.read != nullptr) table.table = tap_table(part, taps);
  Shard shard = shard_of(part, {{operands.reads[0], pixels}, table},
                         {tile_of(operands.writes[0], space, size_of(DType::f32), tile)});
  shard.host_bytes = part.taps() * std::int64_t{sizeof(Tap)} +
                     rows.extent * std::int64_t{sizeof(std::int64_t)} + table.box.run;
  return shard;
}

}  // namespace

void add_stages(const SampleProblem& problem, const Operands& operands, Sharder& sharder) {
  const Shape space{problem.boxes, problem.rows, problem.columns, problem.image.shape[3]};
  sharder.add({.space = space,
               .shard = [=](const Tile& tile) { return sample_shard(problem, operands, space, tile); }});
}

}  // namespace tensorop

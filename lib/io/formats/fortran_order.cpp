#include "io/formats/fortran_order.hpp"

#include <algorithm>
#include <utility>

#include "tensor/parallel.hpp"

namespace tensorop {
namespace {

/// The first axis is contiguous on disk and the last in memory, so the two are crossed in tiles.
Tensor fortran_to_c(const Tensor& stored) {
  constexpr std::int64_t tile = 32;
  constexpr std::int64_t grain = 1 << 20;
  const Shape& shape = stored.shape();
  const std::int64_t rows = shape.front();
  const std::int64_t columns = shape.back();
  const std::int64_t planes = stored.elements() / (rows * columns);
  const auto stored_plane = [&](std::int64_t plane) {
    std::int64_t reversed = 0;
    for (std::size_t axis = shape.size() - 2; axis > 0; --axis) {
      reversed = reversed * shape[axis] + plane % shape[axis];
      plane /= shape[axis];
    }
    return reversed;
  };

  Tensor result(stored.info());
  const std::int64_t bands = (rows + tile - 1) / tile;
  parallel_for({0, planes * bands}, grain / (tile * columns), [&](Range range) {
    for (std::int64_t band = range.first; band < range.first + range.count; ++band) {
      const std::int64_t plane = band / bands;
      const std::int64_t from_plane = stored_plane(plane);
      const std::int64_t top = band % bands * tile;
      for (std::int64_t left = 0; left < columns; left += tile) {
        for (std::int64_t row = top; row < std::min(top + tile, rows); ++row) {
          for (std::int64_t column = left; column < std::min(left + tile, columns); ++column) {
            result.set_bits((row * planes + plane) * columns + column,
                            stored.bits((column * planes + from_plane) * rows + row));
          }
        }
      }
    }
  });
  return result;
}

/// Reorders a part of a tensor too large to hold, halving it until it is small. The first axis is contiguous
/// in `from` and the last in `to`, so it halves the middle of both orders first.
void reorder_tiles(const TensorInfo& info, const Store& from, Store& to, Shape first, Shape extents) {
  constexpr std::int64_t tile_bytes = 4 << 20;
  const int size = size_of(info.dtype);
  if (product(extents) * size > tile_bytes) {
    const auto shorter_run = [&](std::size_t axis) {
      const std::span all(extents);
      return extents[axis] == 1 ? 0 : std::min(product(all.first(axis + 1)), product(all.subspan(axis)));
    };
    std::size_t axis = 0;
    for (std::size_t other = 1; other < extents.size(); ++other)
      axis = shorter_run(other) > shorter_run(axis) ? other : axis;
    const std::int64_t whole = std::exchange(extents[axis], extents[axis] / 2);
    reorder_tiles(info, from, to, first, extents);
    first[axis] += extents[axis];
    extents[axis] = whole - extents[axis];
    return reorder_tiles(info, from, to, first, extents);
  }
  const auto reversed = [](const Shape& shape) { return Shape(shape.rbegin(), shape.rend()); };
  Tensor tile(TensorInfo{info.dtype, extents});
  read_box(from, box_in(reversed(info.shape), size, reversed(first), reversed(extents)), 0, tile.bytes());
  write_box(to, box_in(info.shape, size, first, extents), 0, fortran_to_c(tile).bytes());
}

}  // namespace

bool needs_reordering(const TensorInfo& info, bool fortran) {
  return fortran && info.rank() > 1 && info.elements() > 0;
}

Tensor in_c_order(const Tensor& stored, bool fortran) {
  return needs_reordering(stored.info(), fortran) ? fortran_to_c(stored) : stored;
}

void copy_in_c_order(const TensorInfo& info, const Store& from, Store& to) {
  reorder_tiles(info, from, to, Shape(info.shape.size()), info.shape);
}

}  // namespace tensorop

#include "io/stored_tensor.hpp"

#include <algorithm>

#include "tensor/error.hpp"
#include "tensor/parallel.hpp"

namespace tensorop {
namespace {

constexpr std::int64_t grain = 1 << 20;

void swap_bytes(Tensor& tensor) {
  const int unused = 64 - 8 * size_of(tensor.dtype());
  parallel_for({0, tensor.elements()}, grain, [&](Range range) {
    for (std::int64_t i = range.first; i < range.first + range.count; ++i) {
      tensor.set_bits(i, __builtin_bswap64(tensor.bits(i)) >> unused);
    }
  });
}

/// The first axis is contiguous on disk and the last in memory, so the two are crossed in tiles.
Tensor fortran_to_c(const Tensor& stored) {
  constexpr std::int64_t tile = 32;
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
    for (std::int64_t piece = range.first; piece < range.first + range.count; ++piece) {
      const std::int64_t plane = piece / bands;
      const std::int64_t from_plane = stored_plane(plane);
      const std::int64_t top = piece % bands * tile;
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

}  // namespace

Tensor to_native(Tensor stored, DiskOrder order) {
  if (stored.dtype() == DType::boolean) {
    for (std::byte& element : stored.bytes()) element = std::min(element, std::byte{1});
  }
  if (order.big_endian) swap_bytes(stored);
  if (order.fortran && stored.info().rank() > 1 && stored.elements() > 0) return fortran_to_c(stored);
  return stored;
}

void require_data(const std::string& name, const TensorInfo& info, std::int64_t present) {
  if (present >= info.bytes()) return;
  throw bad_input("{} is cut short by {} bytes: {} needs {} bytes of data, and {} are there", name,
                  info.bytes() - present, describe(info), info.bytes(), present);
}

std::function<Tensor()> stored_loader(std::shared_ptr<const InputFile> file, std::int64_t offset,
                                      const TensorInfo& info, DiskOrder order) {
  return [file = std::move(file), offset, info, order] {
    Tensor tensor(info);
    parallel_for({0, info.bytes()}, 16 * grain, [&](Range range) {
      file->read(offset + range.first, tensor.bytes().subspan(static_cast<std::size_t>(range.first),
                                                              static_cast<std::size_t>(range.count)));
    });
    return to_native(std::move(tensor), order);
  };
}

}  // namespace tensorop

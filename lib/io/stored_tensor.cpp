#include "io/stored_tensor.hpp"

#include <algorithm>

#include "tensor/error.hpp"
#include "tensor/parallel.hpp"

namespace tensorop {
namespace {

constexpr std::int64_t grain = 1 << 20;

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

Tensor in_c_order(const Tensor& stored, bool fortran) {
  return fortran && stored.info().rank() > 1 && stored.elements() > 0 ? fortran_to_c(stored) : stored;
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

class StoredElements final : public Store {
 public:
  StoredElements(std::shared_ptr<const InputFile> file, std::int64_t offset, DType type, DiskOrder order)
      : file_(std::move(file)), offset_(offset), type_(type), big_endian_(order.big_endian) {}

  void read(std::int64_t offset, std::span<std::byte> bytes) const override {
    file_->read(offset_ + offset, bytes);
    make_native(type_, big_endian_, bytes);
  }

  [[nodiscard]] std::optional<FilePlace> place() const override {
    if (big_endian_ || type_ == DType::boolean) return std::nullopt;
    return FilePlace{file_->descriptor().get(), offset_};
  }

 private:
  std::shared_ptr<const InputFile> file_;
  std::int64_t offset_;
  DType type_;
  bool big_endian_;
};

}  // namespace

void make_native(DType type, bool big_endian, std::span<std::byte> bytes) {
  if (type == DType::boolean) {
    for (std::byte& element : bytes) element = std::min(element, std::byte{1});
  }
  if (!big_endian) return;
  const int size = size_of(type);
  for (auto element = bytes.begin(); element != bytes.end(); element += size)
    std::reverse(element, element + size);
}

Tensor to_native(Tensor stored, DiskOrder order) {
  make_native(stored.dtype(), order.big_endian, stored.bytes());
  return in_c_order(stored, order.fortran);
}

void require_data(const std::string& name, const TensorInfo& info, std::int64_t present) {
  if (present >= info.bytes()) return;
  throw bad_input("{} is cut short by {} bytes: {} needs {} bytes of data, and {} are there", name,
                  info.bytes() - present, describe(info), info.bytes(), present);
}

TensorSource with_data(TensorSource source, std::shared_ptr<const InputFile> file, std::int64_t offset) {
  source.elements =
      std::make_shared<StoredElements>(std::move(file), offset, source.info.dtype, source.order);
  source.load = [reader = TensorReader(source.info, source.elements), fortran = source.order.fortran] {
    return in_c_order(reader.read_all(), fortran);
  };
  return source;
}

TensorReader open_reader(const TensorSource& source, Spool& spool) {
  const std::int64_t bytes = source.info.bytes();
  const bool reordered = source.order.fortran && source.info.rank() > 1 && bytes > 0;
  if (source.elements && !reordered) return {source.info, source.elements};
  if ((!source.elements && !source.unpack) || spool.take(reordered ? 2 * bytes : bytes)) return source.load();

  std::shared_ptr<const Store> stored = source.elements;
  if (!stored) {
    const std::shared_ptr<Store> unpacked = spool.make(bytes);
    source.unpack(*unpacked);
    stored = unpacked;
  }
  if (!reordered) return {source.info, stored};
  const std::shared_ptr<Store> in_order = spool.make(bytes);
  reorder_tiles(source.info, *stored, *in_order, Shape(source.info.shape.size()), source.info.shape);
  return {source.info, in_order};
}

}  // namespace tensorop

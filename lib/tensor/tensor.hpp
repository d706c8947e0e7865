#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "tensor/dtype.hpp"
#include "tensor/scalar.hpp"

namespace tensorop {

static_assert(std::endian::native == std::endian::little, "tensors are little-endian in memory");

/// Extents in NumPy's order, outermost first.
using Shape = std::vector<std::int64_t>;

inline constexpr int max_rank = 32;

std::int64_t product(std::span<const std::int64_t> extents);

/// Elements between neighbours along each axis of a dense tensor.
Shape dense_strides(const Shape& shape);

/// "2x3", or "scalar".
std::string format_shape(const Shape& shape);

/// A tensor's description, without its data.
struct TensorInfo {
  DType dtype = DType::f32;
  Shape shape;
  bool absent = false;  ///< Whether it only keeps the place of an optional input that is left out.

  /// An input that is left out. It has no elements, so it passes through any code that moves tensors.
  static TensorInfo none() { return {DType::u8, {0}, true}; }

  [[nodiscard]] int rank() const { return static_cast<int>(shape.size()); }
  [[nodiscard]] std::int64_t elements() const { return product(shape); }
  [[nodiscard]] std::int64_t bytes() const { return elements() * size_of(dtype); }
  /// In a file that has several elements in a byte.
  [[nodiscard]] std::int64_t packed_bytes() const {
    return width_of(dtype) < 8 ? (elements() * width_of(dtype) + 7) / 8 : bytes();
  }
  bool operator==(const TensorInfo&) const = default;
};

/// "f32 2x3", or "none".
std::string describe(const TensorInfo& info);

/// Refuses a negative extent, a rank above max_rank, and a size that arithmetic could overflow on.
/// `what` names the tensor in the message.
void check_shape(const TensorInfo& info, std::string_view what);

/// Consecutive elements, by flat index.
struct Range {
  std::int64_t first = 0;
  std::int64_t count = 0;
};

/// Dense host data in C order. Copies share their storage.
class Tensor {
 public:
  Tensor() = default;
  /// Allocates without clearing.
  explicit Tensor(TensorInfo info);
  /// Adopts `info.bytes()` bytes that something else allocated or mapped.
  Tensor(TensorInfo info, std::shared_ptr<std::byte> storage);

  [[nodiscard]] const TensorInfo& info() const { return info_; }
  [[nodiscard]] DType dtype() const { return info_.dtype; }
  [[nodiscard]] const Shape& shape() const { return info_.shape; }
  [[nodiscard]] std::int64_t elements() const { return static_cast<std::int64_t>(size_) / size_of(dtype()); }
  [[nodiscard]] std::span<const std::byte> bytes() const { return {storage_.get(), size_}; }
  [[nodiscard]] std::span<std::byte> bytes() { return {storage_.get(), size_}; }

  /// The same elements under another shape.
  [[nodiscard]] Tensor reshaped(Shape shape) const { return {{dtype(), std::move(shape)}, storage_}; }

  /// The same bytes as another type of the same size.
  [[nodiscard]] Tensor retyped(DType type) const { return {{type, shape()}, storage_}; }

  /// A one-axis view of some elements.
  [[nodiscard]] Tensor view(Range range) const;

  [[nodiscard]] Bits bits(std::int64_t index) const {
    switch (size_of(dtype())) {
      case 1:
        return load<std::uint8_t>(index);
      case 2:
        return load<std::uint16_t>(index);
      case 4:
        return load<std::uint32_t>(index);
      default:
        return load<std::uint64_t>(index);
    }
  }

  [[nodiscard]] double value(std::int64_t index) const { return to_double(dtype(), bits(index)); }

  /// Keeps as many low bits as the type has.
  void set_bits(std::int64_t index, Bits bits) {
    switch (size_of(dtype())) {
      case 1:
        return store<std::uint8_t>(index, bits & mask_of(dtype()));
      case 2:
        return store<std::uint16_t>(index, bits);
      case 4:
        return store<std::uint32_t>(index, bits);
      default:
        return store<std::uint64_t>(index, bits);
    }
  }

 private:
  template <typename Word>
  [[nodiscard]] Bits load(std::int64_t index) const {
    Word word = 0;
    std::memcpy(&word, storage_.get() + index * sizeof word, sizeof word);
    return word;
  }

  template <typename Word>
  void store(std::int64_t index, Bits bits) {
    std::memcpy(storage_.get() + index * sizeof(Word), &bits, sizeof(Word));
  }

  TensorInfo info_{DType::f32, {0}};
  std::shared_ptr<std::byte> storage_;
  std::size_t size_ = 0;
};

std::vector<TensorInfo> infos_of(std::span<const Tensor> tensors);

}  // namespace tensorop

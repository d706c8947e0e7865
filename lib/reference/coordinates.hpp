#pragma once

#include <cstdint>
#include <span>

#include "tensor/tensor.hpp"

namespace tensorop::reference {

inline Shape coordinates_at(std::int64_t index, std::span<const std::int64_t> shape) {
  Shape coordinates(shape.size());
  for (std::size_t axis = shape.size(); axis-- > 0; index /= shape[axis])
    coordinates[axis] = index % shape[axis];
  return coordinates;
}

inline std::int64_t index_at(std::span<const std::int64_t> coordinates, std::span<const std::int64_t> shape) {
  std::int64_t index = 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) index = index * shape[axis] + coordinates[axis];
  return index;
}

/// The coordinates of one flat index after the other, without dividing.
class Odometer {
 public:
  Odometer(Shape shape, Range range)
      : shape_(std::move(shape)), at_(range.count > 0 ? coordinates_at(range.first, shape_) : shape_) {}

  [[nodiscard]] const Shape& at() const { return at_; }
  [[nodiscard]] std::int64_t left_in_row() const { return at_.empty() ? 1 : shape_.back() - at_.back(); }
  /// By no more than is left in the row.
  void advance(std::int64_t steps) {
    if (steps > 1) at_.back() += steps - 1;
    advance();
  }
  void advance() {
    for (std::size_t axis = at_.size(); axis-- > 0;) {
      if (++at_[axis] != shape_[axis]) return;
      at_[axis] = 0;
    }
  }

 private:
  Shape shape_;
  Shape at_;
};

/// An element of a tensor of signed integers.
inline std::int64_t integer_at(const Tensor& tensor, std::int64_t index) {
  return to_signed(tensor.dtype(), tensor.bits(index));
}

/// The same, as a position on an axis, where a negative one counts from the end.
inline std::int64_t position_at(const Tensor& indices, std::int64_t index, std::int64_t extent) {
  const std::int64_t given = integer_at(indices, index);
  return given < 0 ? given + extent : given;
}

/// Rounds each step of a formula as f32 does, or leaves it in f64. For what a last bit decides.
struct StepRounding {
  bool wide = false;

  double operator()(double value) const { return wide ? value : static_cast<float>(value); }
};

}  // namespace tensorop::reference

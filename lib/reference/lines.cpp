#include "reference/lines.hpp"

#include <algorithm>
#include <cmath>

namespace tensorop::reference {

Lines::Lines(const Shape& shape, const std::vector<std::size_t>& axes) {
  const Shape strides = dense_strides(shape);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    Axes& kind = std::ranges::count(axes, axis) > 0 ? along_ : across_;
    // Neighbouring axes of one kind are one, which spares a division for each element.
    if (!kind.extents.empty() && kind.strides.back() == shape[axis] * strides[axis]) {
      kind.extents.back() *= shape[axis];
      kind.strides.back() = strides[axis];
      continue;
    }
    kind.extents.push_back(shape[axis]);
    kind.strides.push_back(strides[axis]);
  }
}

std::int64_t Lines::Axes::number(std::int64_t index) const {
  std::int64_t result = 0;
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    result = result * extents[axis] + index / strides[axis] % extents[axis];
  }
  return result;
}

Line<Bits> Lines::bits(const Tensor& tensor, std::int64_t line) const {
  return {tensor, *this, line};
}

Line<double> Lines::values(const Tensor& tensor, std::int64_t line) const {
  return {tensor, *this, line};
}

double unit_of(const Line<double>& values, double least) {
  if (values.dtype() != DType::f64) return 1;
  double largest = least;
  for (const double value : values) largest = std::max(largest, std::abs(value));
  return largest > 0 && std::isfinite(largest) ? std::ldexp(1, std::ilogb(largest)) : 1;
}

ScaledSum norm_of(const Line<double>& values, int p) {
  const double unit = unit_of(values);
  if (p == 1) return {unit, sum_of(values, [&](double value) { return std::abs(value / unit); }).total()};
  return {
      unit,
      sqrt(sum_of(values, [&](double value) { return Estimate(value / unit) * (value / unit); }).total())};
}

double greatest_of(const Line<double>& values) {
  double greatest = -HUGE_VAL;
  for (const double value : values) greatest = value > greatest || std::isnan(value) ? value : greatest;
  return greatest;
}

Estimate below_greatest(double value, double greatest) {
  // A row that is all mask is no excuse.
  return value - Estimate(greatest, {.textbook = rounding(std::min(std::abs(greatest), most_forgiven / 4))});
}

}  // namespace tensorop::reference

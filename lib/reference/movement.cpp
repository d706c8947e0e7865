#include "reference/movement.hpp"

#include <algorithm>

#include "reference/tabulate.hpp"

namespace tensorop::reference {
namespace {

std::int64_t modulo(std::int64_t value, std::int64_t period) {
  return (value % period + period) % period;
}

/// The position inside an axis whose value appears at `position`, which is outside it.
std::int64_t fold_inside(std::int64_t position, std::int64_t extent, PadMode mode) {
  if (mode == PadMode::edge || extent == 1) return position < 0 ? 0 : extent - 1;
  if (mode == PadMode::wrap) return modulo(position, extent);
  if (mode == PadMode::symmetric) {
    const std::int64_t phase = modulo(position, 2 * extent);
    return phase < extent ? phase : 2 * extent - 1 - phase;
  }
  const std::int64_t phase = modulo(position, 2 * extent - 2);
  return phase < extent ? phase : 2 * extent - 2 - phase;
}

}  // namespace

Tensor slice(const Tensor& input, const std::vector<SliceAxis>& axes, Range range) {
  const Shape strides = dense_strides(input.shape());
  Shape counts;
  for (const SliceAxis& axis : axes) counts.push_back(axis.count);
  return tabulate_positions(input.dtype(), counts, range, [&](const Shape& at) {
    std::int64_t source = 0;
    for (std::size_t axis = 0; axis < axes.size(); ++axis)
      source += (axes[axis].start + at[axis] * axes[axis].step) * strides[axis];
    return input.bits(source);
  });
}

Tensor copy(const Tensor& input, Range range) {
  return tabulate(input.dtype(), range, [&](std::int64_t index) { return input.bits(index); });
}

Tensor paste(const Tensor& source, const Tensor& target, const Shape& offset, Range range) {
  const Shape strides = dense_strides(source.shape());
  return tabulate(target.dtype(), range, [&](const std::int64_t index) {
    std::int64_t rest = index;
    std::int64_t in_source = 0;
    for (std::size_t axis = offset.size(); axis-- > 0;) {
      const std::int64_t position = rest % target.shape()[axis] - offset[axis];
      if (position < 0 || position >= source.shape()[axis]) return target.bits(index);
      in_source += position * strides[axis];
      rest /= target.shape()[axis];
    }
    return source.bits(in_source);
  });
}

Tensor pad(const Tensor& input, const Padding& padding, Range range) {
  const Shape strides = dense_strides(input.shape());
  return tabulate(input.dtype(), range, [&](std::int64_t index) {
    std::int64_t source = 0;
    for (std::size_t axis = strides.size(); axis-- > 0;) {
      const std::int64_t before = padding.before[axis];
      const std::int64_t after = padding.after[axis];
      const std::int64_t padded = before + input.shape()[axis] + after;
      const std::int64_t first = std::max<std::int64_t>(-before, 0);
      const std::int64_t kept = input.shape()[axis] - first - std::max<std::int64_t>(-after, 0);
      std::int64_t position = index % padded - before - first;
      if (position < 0 || position >= kept) {
        if (padding.mode == PadMode::constant) return padding.constant;
        position = fold_inside(position, kept, padding.mode);
      }
      source += (first + position) * strides[axis];
      index /= padded;
    }
    return input.bits(source);
  });
}

}  // namespace tensorop::reference

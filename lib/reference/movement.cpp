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
  // An axis with one position may have any step.
  const std::int64_t step = !axes.empty() && counts.back() > 1 ? axes.back().step : 0;
  return tabulate_stretches(input.dtype(), counts, range, [&](const Shape& at) {
    std::int64_t source = 0;
    for (std::size_t axis = 0; axis < axes.size(); ++axis)
      source += (axes[axis].start + at[axis] * axes[axis].step) * strides[axis];
    return Stretch{&input, source, step};
  });
}

Tensor copy(const Tensor& input, Range range) {
  return tabulate_stretches(input.dtype(), {input.elements()}, range, [&](const Shape& at) {
    return Stretch{&input, at[0]};
  });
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
  Shape padded = input.shape();
  for (std::size_t axis = 0; axis < padded.size(); ++axis)
    padded[axis] += padding.before[axis] + padding.after[axis];
  const Tensor constant = tabulate(input.dtype(), {0, 1}, [&](std::int64_t) { return padding.constant; });
  return tabulate_stretches(input.dtype(), padded, range, [&](const Shape& at) {
    Stretch source{&input, 0};
    for (std::size_t axis = 0; axis < strides.size(); ++axis) {
      const std::int64_t before = padding.before[axis];
      const std::int64_t first = std::max<std::int64_t>(-before, 0);
      const std::int64_t kept = input.shape()[axis] - first - std::max<std::int64_t>(-padding.after[axis], 0);
      std::int64_t position = at[axis] - before - first;
      const bool is_inside = position >= 0 && position < kept;
      source.count = is_inside ? kept - position : 1;
      if (!is_inside && padding.mode == PadMode::constant) return Stretch{&constant, 0, 0, 1};
      if (!is_inside) position = fold_inside(position, kept, padding.mode);
      source.first += (first + position) * strides[axis];
    }
    return source;
  });
}

}  // namespace tensorop::reference

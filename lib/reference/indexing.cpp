#include "reference/indexing.hpp"

#include <cmath>
#include <utility>

#include "reference/coordinates.hpp"
#include "reference/sum.hpp"
#include "reference/tabulate.hpp"

namespace tensorop::reference {
namespace {

// Where in the columns each term of one pixel is.
Shape terms_of_pixel(const std::vector<PoolAxis>& axes, std::int64_t index) {
  Shape image;
  std::int64_t windows = 1;
  for (const PoolAxis& axis : axes) {
    image.push_back(axis.input);
    windows *= axis.output;
  }
  const Shape pixel = coordinates_at(index, image);
  // A row and a column.
  std::vector<std::pair<std::int64_t, std::int64_t>> found{{index / product(image), 0}};
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const PoolAxis& axis = axes[i];
    for (const auto& [row, column] : std::exchange(found, {})) {
      for (std::int64_t tap = 0; tap < axis.kernel; ++tap) {
        const std::int64_t start = pixel[i] + axis.pad_before - tap * axis.dilation;
        if (start >= 0 && start % axis.stride == 0 && start / axis.stride < axis.output)
          found.emplace_back(row * axis.kernel + tap, column * axis.output + start / axis.stride);
      }
    }
  }
  Shape places;
  for (const auto& [row, column] : found) places.push_back(row * windows + column);
  return places;
}

}  // namespace

Tensor gather_nd(const Tensor& data, const Tensor& indices, std::size_t batch_axes, const Shape& output,
                 Range range) {
  const std::int64_t depth = indices.shape().back();
  const std::size_t tuple_axes = indices.shape().size() - 1;
  const bool takes_rows = output.size() > tuple_axes;
  Shape source;
  return tabulate_stretches(data.dtype(), output, range, [&](const Shape& at) {
    const std::int64_t tuple = index_at(at, std::span(output).first(tuple_axes));
    source.assign(at.begin(), at.begin() + static_cast<std::ptrdiff_t>(batch_axes));
    for (std::int64_t i = 0; i < depth; ++i)
      source.push_back(position_at(indices, tuple * depth + i, data.shape()[source.size()]));
    source.insert(source.end(), at.begin() + static_cast<std::ptrdiff_t>(tuple_axes), at.end());
    return Stretch{&data, index_at(source, data.shape()), 1, takes_rows ? output.back() : 1};
  });
}

Tensor reverse_sequence(const Tensor& input, const Tensor& lengths, std::size_t time_axis, Range range) {
  Shape source;
  return tabulate_positions(input.dtype(), input.shape(), range, [&](const Shape& at) {
    const std::int64_t length = integer_at(lengths, at[1 - time_axis]);
    source = at;
    if (at[time_axis] < length) source[time_axis] = length - 1 - at[time_axis];
    return input.bits(index_at(source, input.shape()));
  });
}

Tensor trilu(const Tensor& input, std::int64_t diagonal, bool upper, Range range) {
  std::int64_t next = range.first;
  return tabulate_positions(input.dtype(), input.shape(), range, [&](const Shape& at) {
    const std::int64_t own_diagonal = at.back() - at.end()[-2];
    const Bits bits = input.bits(next++);
    return (upper ? own_diagonal >= diagonal : own_diagonal <= diagonal) ? bits : 0;
  });
}

Tensor one_hot(const Tensor& indices, const Tensor& values, std::size_t axis, const Shape& output,
               Range range) {
  const std::int64_t depth = output[axis];
  const std::int64_t inner = dense_strides(output)[axis];
  const Shape around_axis{product(std::span(output).first(axis)), depth, inner};
  std::int64_t place = -1;
  double hot = 0;
  return tabulate_positions(values.dtype(), around_axis, range, [&](const Shape& at) {
    if (const std::int64_t own = at[0] * inner + at[2]; own != std::exchange(place, own))
      hot = std::trunc(indices.value(own));
    return values.bits(hot == static_cast<double>(at[1]) || hot == static_cast<double>(at[1] - depth) ? 1
                                                                                                      : 0);
  });
}

Answer col2im(const Tensor& columns, const std::vector<PoolAxis>& axes, Range range) {
  const DType type = columns.dtype();
  if (is_float(type)) {
    return tabulate(type, range, [&](std::int64_t index) {
      const auto terms = terms_of_pixel(axes, index);
      Sum sum;
      for (const std::int64_t term : terms) sum.add(columns.value(term));
      Estimate total = sum.total();
      // Other tools keep the running sum in the image, and start from either end.
      double running = 0;
      double walk = 0;
      for (const std::int64_t term : terms) {
        walk = std::hypot(walk, rounding(total.value - running), rounding(running));
        running += columns.value(term);
      }
      if (terms.size() > 2) total.loss.narrow += 2.5 * walk;
      return total;
    });
  }
  return tabulate(type, range, [&](std::int64_t index) {
    Bits sum = 0;
    for (const std::int64_t term : terms_of_pixel(axes, index)) sum += columns.bits(term);
    return type == DType::boolean && sum > 0 ? 1 : sum;
  });
}

}  // namespace tensorop::reference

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
  return tabulate(data.dtype(), range, [&](std::int64_t index) {
    const Shape at = coordinates_at(index, output);
    const std::int64_t tuple = index_at(at, std::span(output).first(tuple_axes));
    Shape source(at.begin(), at.begin() + static_cast<std::ptrdiff_t>(batch_axes));
    for (std::int64_t i = 0; i < depth; ++i)
      source.push_back(position_at(indices, tuple * depth + i, data.shape()[source.size()]));
    source.insert(source.end(), at.begin() + static_cast<std::ptrdiff_t>(tuple_axes), at.end());
    return data.bits(index_at(source, data.shape()));
  });
}

Tensor reverse_sequence(const Tensor& input, const Tensor& lengths, std::size_t time_axis, Range range) {
  return tabulate(input.dtype(), range, [&](std::int64_t index) {
    Shape at = coordinates_at(index, input.shape());
    const std::int64_t length = integer_at(lengths, at[1 - time_axis]);
    if (at[time_axis] < length) at[time_axis] = length - 1 - at[time_axis];
    return input.bits(index_at(at, input.shape()));
  });
}

Tensor trilu(const Tensor& input, std::int64_t diagonal, bool upper, Range range) {
  return tabulate(input.dtype(), range, [&](std::int64_t index) {
    const Shape at = coordinates_at(index, std::span(input.shape()).last(2));
    return (upper ? at[1] - at[0] >= diagonal : at[1] - at[0] <= diagonal) ? input.bits(index) : 0;
  });
}

Tensor one_hot(const Tensor& indices, const Tensor& values, std::size_t axis, const Shape& output,
               Range range) {
  return tabulate(values.dtype(), range, [&](std::int64_t index) {
    Shape at = coordinates_at(index, output);
    const std::int64_t position = at[axis];
    at.erase(at.begin() + static_cast<std::ptrdiff_t>(axis));
    const double hot = std::trunc(indices.value(index_at(at, indices.shape())));
    const bool on =
        hot == static_cast<double>(position) || hot == static_cast<double>(position - output[axis]);
    return values.bits(on ? 1 : 0);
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

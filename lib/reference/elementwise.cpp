#include "reference/elementwise.hpp"

#include <algorithm>
#include <cmath>

#include "reference/tabulate.hpp"

namespace tensorop::reference {
std::int64_t broadcast_index(std::int64_t index, const Shape& output, const Shape& input) {
  std::int64_t source = 0;
  std::int64_t stride = 1;
  for (std::size_t from_end = 1; from_end <= input.size(); ++from_end) {
    const std::int64_t output_extent = output[output.size() - from_end];
    const std::int64_t input_extent = input[input.size() - from_end];
    if (input_extent != 1) source += index % output_extent * stride;
    index /= output_extent;
    stride *= input_extent;
  }
  return source;
}

Tensor binary(BinaryFunction function, const Tensor& left, const Tensor& right, const TensorInfo& output,
              Range range) {
  const bool same_shapes = left.shape() == right.shape();
  return tabulate(output.dtype, range, 2, [&](std::int64_t index) {
    const auto element = [&](const Tensor& input) {
      return input.bits(same_shapes ? index : broadcast_index(index, output.shape, input.shape()));
    };
    return function(left.dtype(), element(left), element(right));
  });
}

Bits absdiff(DType type, Bits left, Bits right) {
  if (is_float(type)) return float_bits(type, std::abs(to_double(type, left) - to_double(type, right)));
  if (!is_signed_integer(type)) return std::max(left, right) - std::min(left, right);
  const std::int64_t first = to_signed(type, left);
  const std::int64_t second = to_signed(type, right);
  const Bits distance =
      static_cast<Bits>(std::max(first, second)) - static_cast<Bits>(std::min(first, second));
  return std::min(distance, highest_of(type));
}

}  // namespace tensorop::reference

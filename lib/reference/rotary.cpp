#include "reference/rotary.hpp"

#include "reference/tabulate.hpp"

namespace tensorop::reference {

Answer rotate(std::span<const Tensor> inputs, std::int64_t head_size, std::int64_t rotated, bool interleaved,
              Range range) {
  const Tensor& x = inputs[0];
  const Shape& shape = x.shape();
  const std::int64_t pairs = rotated / 2;
  const std::int64_t positions = shape.end()[-2];
  return tabulate(x.dtype(), range, [&](std::int64_t index) -> Estimate {
    const std::int64_t column = index % head_size;
    if (column >= rotated) return x.value(index);
    const std::int64_t token =
        index / (x.elements() / shape[0]) * positions + index / shape.back() % positions;
    const std::int64_t row = inputs.size() > 3
                                 ? static_cast<std::int64_t>(inputs[3].bits(token % inputs[3].elements()))
                                 : token % (inputs[1].elements() / pairs);
    return turned(x, index, column, {inputs[1], inputs[2], row, pairs, interleaved});
  });
}

Estimate turned(const Tensor& x, std::int64_t index, std::int64_t column, const Angles& angles) {
  const std::int64_t pair = angles.interleaved ? column / 2 : column % angles.pairs;
  const std::int64_t first = index - column + (angles.interleaved ? 2 * pair : pair);
  const Estimate a = x.value(first);
  const Estimate b = x.value(first + (angles.interleaved ? 1 : angles.pairs));
  const double cosine = angles.cosines.value(angles.row * angles.pairs + pair);
  const double sine = angles.sines.value(angles.row * angles.pairs + pair);
  const Estimate result = index == first ? a * cosine - b * sine : a * sine + b * cosine;
  // The values' own roundings in f64 count too.
  return {result.value, result.loss * 2};
}

}  // namespace tensorop::reference

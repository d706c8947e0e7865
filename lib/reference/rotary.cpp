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
    const std::int64_t pair = interleaved ? column / 2 : column % pairs;
    const std::int64_t first = index - column + (interleaved ? 2 * pair : pair);
    const Estimate a = x.value(first);
    const Estimate b = x.value(first + (interleaved ? 1 : pairs));
    const double cosine = inputs[1].value(row * pairs + pair);
    const double sine = inputs[2].value(row * pairs + pair);
    const Estimate turned = index == first ? a * cosine - b * sine : a * sine + b * cosine;
    // The values' own roundings in f64 count too.
    return {turned.value, turned.loss * 2};
  });
}

}  // namespace tensorop::reference

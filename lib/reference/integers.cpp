#include "reference/integers.hpp"

#include <cmath>

#include "reference/element_functions.hpp"
#include "reference/elementwise.hpp"
#include "reference/reductions.hpp"
#include "reference/tabulate.hpp"

namespace tensorop::reference {

Tensor integer_product(const MatrixProduct& form, const Tensor& a, const Tensor& b, Range range) {
  const std::int64_t rows = form.a.end()[-2];
  const std::int64_t depth = form.a.back();
  const std::int64_t columns = form.b.back();
  const Shape a_batch(form.a.begin(), form.a.end() - 2);
  const Shape b_batch(form.b.begin(), form.b.end() - 2);
  return tabulate(a.dtype(), range, [&](std::int64_t index) {
    const std::int64_t matrix = index / columns / rows;
    const std::int64_t row = broadcast_index(matrix, form.batch, a_batch) * rows + index / columns % rows;
    const std::int64_t column =
        broadcast_index(matrix, form.batch, b_batch) * depth * columns + index % columns;
    Bits sum = 0;
    for (std::int64_t k = 0; k < depth; ++k) sum += a.bits(row * depth + k) * b.bits(column + k * columns);
    return sum;
  });
}

Answer integer_log_sum(const Tensor& input, const Lines& lines, bool of_exponentials, Range range) {
  const DType type = input.dtype();
  const Tensor totals = reduce(of_exponentials ? Reduction::max : Reduction::sum, input, lines, range).values;
  std::vector<double> ties(range.count);
  const Tensor result = tabulate(type, {0, range.count}, [&](std::int64_t i) -> Bits {
    double sum = of_exponentials ? 0 : totals.value(i);
    if (of_exponentials) {
      if (lines.length() == 0) return totals.bits(i);
      for (const Bits bits : lines.bits(input, range.first + i)) sum += bits == totals.bits(i) ? 1 : 0;
    }
    const double logarithm = std::log(sum);
    // In f32 it may come out on the other side of a whole number.
    if (sum > 1 && std::abs(logarithm - std::round(logarithm)) < logarithm * 0x1p-20) ties[i] = 1;
    const Element real{DType::f64, float_bits(DType::f64, logarithm)};
    return element_function("cast")({&real, 1}, type) + (of_exponentials ? totals.bits(i) : 0);
  });
  return {result, [ties](const Roundoffs&) { return ties; }};
}

}  // namespace tensorop::reference

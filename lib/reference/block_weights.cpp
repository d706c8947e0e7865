#include "reference/block_weights.hpp"

#include <algorithm>
#include <array>

#include "reference/tabulate.hpp"

namespace tensorop::reference {
namespace {

// A position on the axis, in the line that `before` and `after` name.
struct LinePlace {
  std::int64_t before = 0;
  std::int64_t after = 0;
  std::int64_t all_after = 1;
};

double code_at(const BlockWeights& weights, const Tensor& tensor, const LinePlace& line,
               std::int64_t position) {
  const std::int64_t extent = tensor.shape()[weights.axis];
  if (tensor.dtype() != DType::u8)
    return tensor.value((line.before * extent + position) * line.all_after + line.after);
  const std::int64_t bit = position * weights.bits;
  const Bits byte = tensor.bits((line.before * extent + bit / 8) * line.all_after + line.after);
  return static_cast<double>(byte >> (bit % 8 ^ (weights.table.empty() ? 0 : 4)) &
                             ((1U << weights.bits) - 1));
}

double zero_of(const BlockWeights& weights, const LinePlace& line, std::int64_t block) {
  if (!weights.zero_points.info().absent) return code_at(weights, weights.zero_points, line, block);
  return weights.codes.dtype() == DType::u8 ? 1 << (weights.bits - 1) : 0;
}

// As [K, N], for a matrix whose blocks are in turn. `rounds` each weight to the scales' type.
PanelReader transposed_weights(const BlockWeights& weights, bool rounds) {
  return [=](Range terms, Range columns, Panel to) {
    const DType type = weights.scales.dtype();
    std::array<double, 256> values{};
    const std::size_t codes = std::size_t{1} << weights.bits;
    for (std::int64_t j = 0; j < columns.count; ++j) {
      const LinePlace line{columns.first + j};
      const std::byte* bytes = weights.codes.bytes().data() + line.before * weights.codes.shape()[1];
      for (std::int64_t k = terms.first, end = k + terms.count; k < end;) {
        const std::int64_t block = k / weights.block;
        const double zero = zero_of(weights, line, block);
        const double scale = code_at(weights, weights.scales, line, block);
        const auto weight = [&](std::size_t code) {
          const double exact = (static_cast<double>(code) - zero) * scale;
          return rounds ? to_double(type, float_bits(type, exact)) : exact;
        };
        const bool are_listed = codes <= 16;
        for (std::size_t code = 0; are_listed && code < codes; ++code) values[code] = weight(code);
        for (const std::int64_t last = std::min(end, (block + 1) * weights.block); k < last; ++k) {
          const std::size_t code =
              std::to_integer<std::size_t>(bytes[k * weights.bits >> 3]) >> (k * weights.bits & 7) &
              (codes - 1);
          to.row(k - terms.first)[j] = are_listed ? values[code] : weight(code);
        }
      }
    }
  };
}

// Six deviations of what each element of some rows loses in the level's type: f16 or bf16, with their sums;
// or i8, with a scale for each block.
Tensor activation_errors(const Tensor& a, Range rows, std::int64_t depth, std::int64_t block, int level) {
  Tensor errors({DType::f64, {rows.count, depth}});
  for (std::int64_t row = 0; row < rows.count; ++row) {
    const auto size_at = [&](std::int64_t k) { return std::abs(a.value((rows.first + row) * depth + k)); };
    for (std::int64_t first = 0; first < depth; first += block) {
      const std::int64_t end = std::min(first + block, depth);
      double largest = 0;
      for (std::int64_t k = first; k < end; ++k) largest = std::max(largest, size_at(k));
      for (std::int64_t k = first; k < end; ++k) {
        const double error =
            level == 4 ? largest / 127 * std::sqrt(3.0) : size_at(k) * (level == 3 ? 0x1p-6 : 0x1p-7);
        errors.set_bits(row * depth + k, float_bits(DType::f64, error));
      }
    }
  }
  return errors;
}

}  // namespace

double BlockWeights::value(std::int64_t index) const {
  const std::int64_t all_after = product(std::span(shape).subspan(axis + 1));
  const LinePlace line{index / all_after / shape[axis], index % all_after, all_after};
  const std::int64_t position = index / all_after % shape[axis];
  const auto own = groups.info().absent ? position / block : static_cast<std::int64_t>(groups.bits(position));
  const double code = code_at(*this, codes, line, position);
  const double centred =
      table.empty() ? code - zero_of(*this, line, own) : table[static_cast<std::size_t>(code)];
  return centred * code_at(*this, scales, line, own);
}

std::span<const float> fp4_table() {
  constexpr float least = 1.0F / 192;
  static constexpr std::array<float, 16> table{0.0F,      least, 2.0F / 3,  1,      1.0F / 3,  0.5F,
                                               1.0F / 6,  0.25F, -0.0F,     -least, -2.0F / 3, -1,
                                               -1.0F / 3, -0.5F, -1.0F / 6, -0.25F};
  return table;
}

std::span<const float> nf4_table() {
  static constexpr std::array<float, 16> table{-1,
                                               -0.696192801F,
                                               -0.525073051F,
                                               -0.394917488F,
                                               -0.284441382F,
                                               -0.18477343F,
                                               -0.0910500363F,
                                               0,
                                               0.0795802996F,
                                               0.160930201F,
                                               0.246112302F,
                                               0.337915242F,
                                               0.440709829F,
                                               0.562617004F,
                                               0.722956836F,
                                               1};
  return table;
}

Answer multiply_blocks(const Tensor& a, const BlockWeights& weights, const Tensor* bias, int accuracy_level,
                       Range range) {
  const std::int64_t columns = weights.shape[0];
  const std::int64_t depth = weights.shape[1];
  const MatrixProduct form{{depth == 0 ? INT32_MAX : a.elements() / depth, depth}, {depth, columns}};
  const PanelReader exact = transposed_weights(weights, false);
  const Answer plain = multiply(form, a, exact, bias, range);
  return {plain.values, [=](const Roundoffs& roundoffs) {
            std::vector<double> bounds = plain.bounds(roundoffs);
            const auto add = [&](std::size_t i, double more) { bounds[i] += std::isfinite(more) ? more : 0; };
            // A kernel may round each weight, or scale a block's whole sum.
            if (size_of(a.dtype()) == 2) {
              const std::vector<double> one = sums_of_terms(form, a, exact, Terms::plain, range);
              const std::vector<double> other =
                  sums_of_terms(form, a, transposed_weights(weights, true), Terms::plain, range);
              for (std::size_t i = 0; i < bounds.size(); ++i) add(i, std::abs(one[i] - other[i]));
            }
            if (accuracy_level < 2 || roundoffs.textbook == 0 || range.count == 0) return bounds;
            const Range rows{range.first / columns,
                             (range.first + range.count - 1) / columns - range.first / columns + 1};
            const std::vector<double> squares =
                sums_of_terms({{rows.count, depth}, form.b},
                              activation_errors(a, rows, depth, weights.block, accuracy_level), exact,
                              Terms::squares, {range.first % columns, range.count});
            for (std::size_t i = 0; i < bounds.size(); ++i) add(i, std::sqrt(squares[i]));
            return bounds;
          }};
}

}  // namespace tensorop::reference

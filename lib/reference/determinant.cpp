#include "reference/determinant.hpp"

#include <algorithm>

#include "reference/tabulate.hpp"

namespace tensorop::reference {
namespace {

using Rows = std::vector<std::vector<long double>>;

/// P A = L U, with both factors in one matrix.
struct Factors {
  Rows rows;
  long double sign = 1;

  Factors(const Tensor& input, std::int64_t matrix, bool transposed = false) {
    const std::int64_t size = input.shape().back();
    rows.assign(size, std::vector<long double>(size));
    for (std::int64_t i = 0; i < size * size; ++i)
      (transposed ? rows[i % size][i / size] : rows[i / size][i % size]) =
          input.value(matrix * size * size + i);
    for (std::int64_t k = 0; k < size; ++k) {
      const auto pivot = std::max_element(rows.begin() + k, rows.end(), [&](const auto& a, const auto& b) {
        return !std::isnan(a[k]) && !(std::abs(a[k]) >= std::abs(b[k]));
      });
      if (pivot != rows.begin() + k) sign = -sign;
      std::swap(rows[k], *pivot);
      for (std::int64_t i = k + 1; i < size; ++i) {
        if (rows[i][k] != 0) rows[i][k] /= rows[k][k];
        for (std::int64_t j = k + 1; j < size; ++j) rows[i][j] -= rows[i][k] * rows[k][j];
      }
    }
  }

  [[nodiscard]] long double determinant() const {
    long double fraction = sign;
    int exponent = 0;
    for (std::size_t k = 0; k < rows.size(); ++k) {
      int more = 0;
      fraction = std::frexp(fraction * rows[k][k], &more);
      if (std::isfinite(fraction)) exponent += more;
    }
    return std::ldexp(fraction, exponent);
  }

  /// A row of |L| |U|, to which elimination's errors in that row of A are proportional.
  [[nodiscard]] std::vector<long double> magnitudes(std::size_t row) const {
    std::vector<long double> sums(rows.size());
    for (std::size_t k = 0; k <= row; ++k)
      for (std::size_t j = k; j < rows.size(); ++j)
        sums[j] += std::abs((k == row ? 1 : rows[row][k]) * rows[k][j]);
    return sums;
  }

  [[nodiscard]] std::vector<long double> inverse_column(std::size_t column) const {
    std::vector<long double> x(rows.size());
    x[column] = 1;
    for (std::size_t i = column + 1; i < x.size(); ++i)
      for (std::size_t k = column; k < i; ++k) x[i] -= rows[i][k] * x[k];
    for (std::size_t i = x.size(); i-- > 0;) {
      for (std::size_t k = i + 1; k < x.size(); ++k) x[i] -= rows[i][k] * x[k];
      x[i] /= rows[i][i];
    }
    return x;
  }
};

// An entry's error counts by its cofactor, and they add up like a random walk.
double determinant_bound(Factors factors, const Roundoffs& roundoffs) {
  const std::size_t size = factors.rows.size();
  // A pivot that cancels here is only small there. So a singular matrix has cofactors too.
  for (std::size_t k = 0; k < size; ++k) {
    const long double least = factors.magnitudes(k)[k] * roundoffs.own * rounding(1);
    if (std::abs(factors.rows[k][k]) < least) factors.rows[k][k] = least;
  }
  long double squares = 0;
  for (std::size_t i = 0; i < size; ++i) {
    const std::vector<long double> magnitudes = factors.magnitudes(i);
    const std::vector<long double> inverse = factors.inverse_column(i);
    for (std::size_t j = 0; j < size; ++j) squares += std::pow(magnitudes[j] * inverse[j], 2);
  }
  const auto spread = static_cast<double>(std::abs(factors.determinant()) * std::sqrt(squares));
  // No library eliminates in 16 bits.
  return roundoffs.bound({0, Loss{8, 8} * rounding(spread)});
}

}  // namespace

Answer determinants(const Tensor& input, Range range) {
  const DType type = input.dtype();
  return {tabulate(type, range,
                   [&](std::int64_t i) {
                     return float_bits(type, static_cast<double>(Factors(input, i).determinant()));
                   }),
          [input, range](const Roundoffs& roundoffs) {
            std::vector<double> each(range.count);
            for (std::int64_t i = 0; i < range.count; ++i) {
              each[i] = determinant_bound({input, range.first + i}, roundoffs);
              // LAPACK sees the transpose, whose elimination fills in other zeros.
              if (roundoffs.textbook > 0)
                each[i] = std::max(each[i], determinant_bound({input, range.first + i, true}, roundoffs));
            }
            return each;
          }};
}

}  // namespace tensorop::reference

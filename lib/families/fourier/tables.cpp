#include "families/fourier/tables.hpp"

#include <numbers>

namespace tensorop {
namespace {

// e^(-2 pi i k / n), exact on the axes.
std::complex<double> root_of_unity(std::int64_t k, std::int64_t n) {
  const std::int64_t quarters = (8 * k + n) / (2 * n);
  std::complex<double> root = std::polar(
      1.0, std::numbers::pi / 2 * static_cast<double>(quarters * n - 4 * k) / static_cast<double>(n));
  for (std::int64_t i = 0; i < quarters; ++i) root = {root.imag(), -root.real()};
  return root;
}

}  // namespace

void append_roots(ComplexTable& table, std::int64_t n, std::int64_t first_row, std::int64_t rows,
                  std::int64_t columns) {
  for (std::int64_t row = first_row; row < rows; ++row)
    for (std::int64_t column = 0; column < columns; ++column) table.push_back(root_of_unity(row * column, n));
}

ComplexTable chirp_of(std::int64_t length) {
  ComplexTable chirp(length);
  for (std::int64_t k = 0; k < length; ++k) chirp[k] = root_of_unity(k * k % (2 * length), 2 * length);
  return chirp;
}

ComplexTable chirp_spectrum(const ComplexTable& chirp, std::int64_t padded) {
  ComplexTable line(padded);
  for (std::int64_t k = 0; k < std::ssize(chirp); ++k)
    line[k] = line[(padded - k) % padded] = std::conj(chirp[k]) / static_cast<double>(padded);
  const std::int64_t half = padded / 2;
  ComplexTable roots;
  append_roots(roots, padded, 1, 2, half);
  ComplexTable next(padded);
  for (std::int64_t span = 1; span < padded; span *= 2, line.swap(next)) {
    for (std::int64_t i = 0; i < half; ++i) {
      const std::int64_t within = i & (span - 1);
      const std::complex<double> odd = line[half + i] * roots[within * (half / span)];
      next[2 * i - within] = line[i] + odd;
      next[2 * i - within + span] = line[i] - odd;
    }
  }
  return line;
}

}  // namespace tensorop

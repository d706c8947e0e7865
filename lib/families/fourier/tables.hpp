#pragma once

// The constants of an FFT, which follow from its length alone.

#include <complex>
#include <cstdint>
#include <vector>

namespace tensorop {

using ComplexTable = std::vector<std::complex<double>>;

/// Appends e^(-2 pi i row column / n) for the rows from `first_row` up to `rows`, each with so many columns.
void append_roots(ComplexTable& table, std::int64_t n, std::int64_t first_row, std::int64_t rows,
                  std::int64_t columns);

/// What Bluestein's algorithm multiplies a line and its bins by.
ComplexTable chirp_of(std::int64_t length);

/// The spectrum that it multiplies by in between, with the inverse transform's divisor. `padded` is a power
/// of two.
ComplexTable chirp_spectrum(const ComplexTable& chirp, std::int64_t padded);

}  // namespace tensorop

#pragma once

#include <cstdint>
#include <functional>

#include "tensor/tensor.hpp"

namespace tensorop::reference {

/// Room for a part of a matrix, row by row.
struct Panel {
  double* data;
  std::int64_t pitch;

  [[nodiscard]] double* row(std::int64_t number) const { return data + number * pitch; }
};

/// A matrix that is converted or gathered a panel at a time.
using PanelReader = std::function<void(Range rows, Range columns, Panel to)>;

/// What is done to each element of both factors.
enum class Terms { plain, magnitudes, squares };

/// Calls `use(row, columns, sums)` for all of a part of a b. An element's bits do not depend on the part.
void multiply_tiles(const PanelReader& a, const PanelReader& b, Range rows, Range columns, std::int64_t depth,
                    Terms terms,
                    const std::function<void(std::int64_t row, Range columns, const double* sums)>& use);

/// Whether a BLAS may add a product's terms one after the other, for so long that it shows. It adds in
/// blocks, except beside a few vectors.
constexpr bool is_summed_in_turn(std::int64_t rows, std::int64_t columns, std::int64_t depth) {
  return (rows <= 4 || columns <= 4) && depth > 4096;
}

}  // namespace tensorop::reference

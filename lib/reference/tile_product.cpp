#include "reference/tile_product.hpp"

#include <Eigen/Core>
#include <algorithm>

namespace tensorop::reference {
namespace {

using RowMajorMatrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

// Eigen sums in another order at the edges of its register tiles, and cuts a long sum by the size of the
// processor's cache. Panels of whole register tiles and of this depth meet neither.
constexpr std::int64_t register_rows = 4;
constexpr std::int64_t register_columns = 12;
constexpr std::int64_t panel_depth = 192;

constexpr std::int64_t tile_rows = 128 * register_rows;
constexpr std::int64_t tile_columns = 32 * register_columns;

std::int64_t padded(std::int64_t count, std::int64_t multiple) {
  return (count + multiple - 1) / multiple * multiple;
}

void fill(RowMajorMatrix& panel, const PanelReader& read, Range rows, Range columns, Terms terms) {
  panel.bottomRows(panel.rows() - rows.count).setZero();
  panel.rightCols(panel.cols() - columns.count).setZero();
  read(rows, columns, {panel.data(), panel.cols()});
  if (terms == Terms::magnitudes) panel = panel.cwiseAbs();
  if (terms == Terms::squares) panel = panel.cwiseAbs2();
}

}  // namespace

void multiply_tiles(const PanelReader& a, const PanelReader& b, Range rows, Range columns, std::int64_t depth,
                    Terms terms,
                    const std::function<void(std::int64_t row, Range columns, const double* sums)>& use) {
  RowMajorMatrix left;
  RowMajorMatrix right;
  RowMajorMatrix sums;
  for (std::int64_t i = 0; i < rows.count; i += tile_rows) {
    for (std::int64_t j = 0; j < columns.count; j += tile_columns) {
      const Range m{rows.first + i, std::min(tile_rows, rows.count - i)};
      const Range n{columns.first + j, std::min(tile_columns, columns.count - j)};
      sums.setZero(padded(m.count, register_rows), padded(n.count, register_columns));
      for (std::int64_t done = 0; done < depth; done += panel_depth) {
        const Range k{done, std::min(panel_depth, depth - done)};
        left.resize(sums.rows(), k.count);
        right.resize(k.count, sums.cols());
        fill(left, a, m, k, terms);
        fill(right, b, k, n, terms);
        sums.noalias() += left * right;
      }
      for (std::int64_t row = 0; row < m.count; ++row) use(m.first + row, n, &sums(row, 0));
    }
  }
}

}  // namespace tensorop::reference

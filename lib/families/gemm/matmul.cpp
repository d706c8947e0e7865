#include <algorithm>

#include "families/copy/problem.hpp"
#include "families/gemm/gemm.hpp"
#include "families/gemm/problem.hpp"
#include "plan/arithmetic.hpp"

namespace tensorop {
namespace {

// Up to here, reading b once for each of a's rows beats filling a tile with them.
constexpr std::int64_t max_vector_rows = 4;
constexpr std::int64_t max_reread_elements = 1 << 16;
constexpr std::int64_t max_untiled_outputs = 64;

// A stored matrix as a factor, with 0 for the stride along an axis that it broadcasts on.
Factor factor_of(const Shape& shape, bool along, int input) {
  Factor factor{{ValueId::Kind::input, input},
                dense_strides(shape),
                along ? shape.back() : 1,
                along ? 1 : shape.back()};
  // A single line lies along its sum, whichever way it is stored.
  if (!along && shape.back() == 1) factor.line_stride = shape[shape.size() - 2];
  factor.batch_strides.resize(shape.size() - 2);
  for (std::size_t axis = 0; axis < factor.batch_strides.size(); ++axis) {
    if (shape[axis] == 1) factor.batch_strides[axis] = 0;
  }
  return factor;
}

// Merges neighbouring batch axes, and takes into the rows those on which only a varies.
void merge_batch(Product& product) {
  Shape& a = product.factors[0].batch_strides;
  Shape& b = product.factors[1].batch_strides;
  const auto erase = [&](std::size_t axis) {
    for (Shape* list : {&product.batch, &a, &b})
      list->erase(list->begin() + static_cast<std::ptrdiff_t>(axis));
  };
  for (std::size_t axis = product.batch.size(); axis-- > 0;) {
    const std::int64_t extent = product.batch[axis];
    const bool last = axis + 1 == product.batch.size();
    if (extent == 1) {
      erase(axis);
    } else if (last && b[axis] == 0 && a[axis] == product.rows * product.factors[0].line_stride &&
               !product.addend) {
      product.rows *= extent;
      erase(axis);
    } else if (!last && a[axis] == a[axis + 1] * product.batch[axis + 1] &&
               b[axis] == b[axis + 1] * product.batch[axis + 1]) {
      product.batch[axis + 1] *= extent;
      erase(axis);
    }
  }
  if (!product.batch.empty()) return;
  product.batch = {1};
  a = b = {0};
}

Product product_of(const MatMulProblem& problem) {
  const std::size_t rank = problem.a.size();
  require_indexable(std::max(tensorop::product(problem.a), tensorop::product(problem.b)));
  Product product{problem.dtype, problem.result};
  product.rows = problem.a[rank - (problem.transpose_a ? 1 : 2)];
  product.depth = problem.a[rank - (problem.transpose_a ? 2 : 1)];
  product.columns = problem.b[rank - (problem.transpose_b ? 2 : 1)];
  product.factors = {factor_of(problem.a, !problem.transpose_a, 0),
                     factor_of(problem.b, problem.transpose_b, 1)};
  for (std::size_t axis = 0; axis + 2 < rank; ++axis) {
    product.batch.push_back(std::max(problem.a[axis], problem.b[axis]));
  }
  product.alpha = problem.alpha;
  product.beta = problem.beta;
  Placement& addend = product.addend_placement;
  if (problem.c) {
    const auto [rows, columns] = *problem.c;
    product.addend = {ValueId::Kind::input, 2};
    addend = {{}, rows == 1 ? 0 : columns, columns == 1 ? 0 : 1};
  }
  merge_batch(product);
  // One column lies in memory as one row does.
  if (product.columns == 1) {
    std::swap(product.rows, product.columns);
    std::swap(product.factors[0], product.factors[1]);
    std::swap(addend.row_stride, addend.column_stride);
  }
  addend.batch_strides.resize(product.batch.size());
  product.output = {dense_strides(product.batch), product.columns};
  for (std::int64_t& stride : product.output.batch_strides) stride *= product.rows * product.columns;
  return product;
}

// Copies a factor whose lines are not aligned, which costs less than reading it piecemeal for every tile.
void align(Factor& factor, std::int64_t elements, DType type, int lanes, Destination& to) {
  std::int64_t& pitch = factor.along() ? factor.line_stride : factor.depth_stride;
  if (pitch % lanes == 0) return;
  const std::int64_t padded = round_up(pitch, lanes);
  const std::int64_t lines = elements / pitch;
  const ValueId copy = to.plan.add_temporary({lines * padded * size_of(type)});
  emit_part(CopyProblem{size_of(type), elements, 0, {{lines, pitch, lines}, {padded, 1, pitch}}}, factor.slot,
            copy, to);
  factor.slot = copy;
  for (std::int64_t& stride : factor.batch_strides) stride = stride / pitch * padded;
  pitch = padded;
}

}  // namespace

std::vector<Choice> choices(const MatMulProblem& problem, const Limits& limits) {
  const Product product = product_of(problem);
  if (product.rows == 1 || product.depth == 0) return vector_choices(product, limits);
  std::vector<Choice> result = tiled_choices(product, limits);
  const bool few_rows =
      product.rows <= max_vector_rows && product.depth * product.columns <= max_reread_elements;
  if (few_rows || product.rows * product.columns <= max_untiled_outputs) {
    const std::vector<Choice> vectors = vector_choices(product, limits);
    result.insert(result.begin(), vectors.begin(), vectors.end());
  }
  return result;
}

void emit(const MatMulProblem& problem, const Choice& choice, Destination& to) {
  Product product = product_of(problem);
  if (product.addend) product.addend = to.reads[2];
  for (Factor& factor : product.factors) {
    const int input = factor.slot.index;
    factor.slot = to.reads[input];
    if (choice.kernel == "product_vectors") continue;
    align(factor, tensorop::product(input == 0 ? problem.a : problem.b), product.dtype, factor_lanes(choice),
          to);
  }
  choice.kernel == "product_vectors" ? emit_vectors(product, choice, to) : emit_tiled(product, choice, to);
}

}  // namespace tensorop

#include <algorithm>

#include "families/copy/problem.hpp"
#include "families/gemm/split_k.hpp"
#include "families/gemm/gemm_cpu.hpp"
#include "families/gemm/problem.hpp"
#include "families/gemm/wgmma.hpp"
#include "plan/arithmetic.hpp"

namespace tensorop {
namespace {

// Up to here, reading B once for each row of A beats filling a tile with them.
constexpr std::int64_t max_vector_rows = 4;
constexpr std::int64_t max_reread_elements = 1 << 16;
constexpr std::int64_t max_untiled_outputs = 64;

// A stored matrix as an operand, with 0 for the stride along an axis that it broadcasts on.
Operand operand_of(const Shape& shape, bool k_major, int input) {
  Operand operand{{ValueId::Kind::input, input},
                  dense_strides(shape),
                  k_major ? shape.back() : 1,
                  k_major ? 1 : shape.back()};
  // A single row of A or column of B is K-major, whichever way it is stored.
  if (!k_major && shape.back() == 1) operand.mn_stride = shape[shape.size() - 2];
  operand.batch_strides.resize(shape.size() - 2);
  for (std::size_t axis = 0; axis < operand.batch_strides.size(); ++axis) {
    if (shape[axis] == 1) operand.batch_strides[axis] = 0;
  }
  return operand;
}

// Merges neighbouring batch axes, and takes into M those on which only A varies.
void merge_batch(Gemm& gemm) {
  Shape& a = gemm.operands[0].batch_strides;
  Shape& b = gemm.operands[1].batch_strides;
  const auto erase = [&](std::size_t axis) {
    for (Shape* list : {&gemm.batch, &a, &b}) list->erase(list->begin() + static_cast<std::ptrdiff_t>(axis));
  };
  for (std::size_t axis = gemm.batch.size(); axis-- > 0;) {
    const std::int64_t extent = gemm.batch[axis];
    const bool last = axis + 1 == gemm.batch.size();
    if (extent == 1) {
      erase(axis);
    } else if (last && b[axis] == 0 && a[axis] == gemm.m * gemm.operands[0].mn_stride && !gemm.c) {
      gemm.m *= extent;
      erase(axis);
    } else if (!last && a[axis] == a[axis + 1] * gemm.batch[axis + 1] &&
               b[axis] == b[axis + 1] * gemm.batch[axis + 1]) {
      gemm.batch[axis + 1] *= extent;
      erase(axis);
    }
  }
  if (!gemm.batch.empty()) return;
  gemm.batch = {1};
  a = b = {0};
}

Gemm gemm_of(const MatMulProblem& problem) {
  const std::size_t rank = problem.a.size();
  require_indexable(std::max(product(problem.a), product(problem.b)));
  Gemm gemm{problem.dtype, problem.result};
  gemm.m = problem.a[rank - (problem.transpose_a ? 1 : 2)];
  gemm.k = problem.a[rank - (problem.transpose_a ? 2 : 1)];
  gemm.n = problem.b[rank - (problem.transpose_b ? 2 : 1)];
  gemm.operands = {operand_of(problem.a, !problem.transpose_a, 0),
                   operand_of(problem.b, problem.transpose_b, 1)};
  for (std::size_t axis = 0; axis + 2 < rank; ++axis) {
    gemm.batch.push_back(std::max(problem.a[axis], problem.b[axis]));
  }
  gemm.alpha = problem.alpha;
  gemm.beta = problem.beta;
  Placement& c = gemm.c_placement;
  if (problem.c) {
    const auto [rows, columns] = *problem.c;
    gemm.c = {ValueId::Kind::input, 2};
    c = {{}, rows == 1 ? 0 : columns, columns == 1 ? 0 : 1};
  }
  merge_batch(gemm);
  // One column lies in memory as one row does.
  if (gemm.n == 1) {
    std::swap(gemm.m, gemm.n);
    std::swap(gemm.operands[0], gemm.operands[1]);
    std::swap(c.row_stride, c.column_stride);
  }
  c.batch_strides.resize(gemm.batch.size());
  gemm.output = {dense_strides(gemm.batch), gemm.n};
  for (std::int64_t& stride : gemm.output.batch_strides) stride *= gemm.m * gemm.n;
  return gemm;
}

// Copies an operand whose rows in memory are not aligned, which costs less than reading it piecemeal for
// every tile.
void align(Operand& operand, std::int64_t elements, DType type, int lanes, Destination& to) {
  std::int64_t& pitch = operand.k_major() ? operand.mn_stride : operand.k_stride;
  if (pitch % lanes == 0) return;
  const std::int64_t padded = round_up(pitch, lanes);
  const std::int64_t lines = elements / pitch;
  const ValueId copy = to.plan.add_temporary({lines * padded * size_of(type)});
  emit_part(CopyProblem{size_of(type), elements, 0, {{lines, pitch, lines}, {padded, 1, pitch}}},
            operand.slot, copy, to);
  operand.slot = copy;
  for (std::int64_t& stride : operand.batch_strides) stride = stride / pitch * padded;
  pitch = padded;
}

// For a large B whose neighbours lie along N, gemv needs a second launch and gemm_wgmma does not.
bool streams_better_than_gemv(const Gemm& gemm) {
  constexpr std::int64_t fewest_elements = 1 << 24;
  return size_of(gemm.dtype) == 2 && !gemm.operands[1].k_major() && gemm.n % 8 == 0 && gemm.n >= 1024 &&
         gemm.k * gemm.n >= fewest_elements;
}

}  // namespace

std::vector<Choice> choices(const MatMulProblem& problem, const Limits& limits) {
  const Gemm gemm = gemm_of(problem);
  if (gemm.k == 0) return gemv_choices(gemm, limits);
  std::vector<Choice> result = with_wgmma_choices(with_cpu_choices(tiled_choices(gemm, limits), limits),
                                                  contractions_of(gemm), limits);
  const bool few_rows = gemm.m <= max_vector_rows && gemm.k * gemm.n <= max_reread_elements;
  if (gemm.m == 1 || few_rows || gemm.m * gemm.n <= max_untiled_outputs) {
    const std::vector<Choice> vectors = gemv_choices(gemm, limits);
    const bool streams = result.front().kernel == wgmma_kernel && streams_better_than_gemv(gemm);
    result.insert(streams ? result.end() : result.begin(), vectors.begin(), vectors.end());
  }
  return result;
}

void emit(const MatMulProblem& problem, const Choice& choice, Destination& to) {
  Gemm gemm = gemm_of(problem);
  if (choice.kernel == wgmma_kernel) return emit_wgmma(contractions_of(gemm), choice, to);
  if (gemm.c) gemm.c = to.reads[2];
  for (Operand& operand : gemm.operands) {
    const int input = operand.slot.index;
    operand.slot = to.reads[input];
    if (choice.kernel == "gemv" || choice.kernel == cpu_gemm_kernel) continue;
    align(operand, product(input == 0 ? problem.a : problem.b), gemm.dtype, operand_lanes(choice), to);
  }
  if (choice.kernel == cpu_gemm_kernel) return emit_cpu(gemm, choice, to);
  choice.kernel == "gemv" ? emit_gemv(gemm, choice, to) : emit_tiled(gemm, choice, to);
}

}  // namespace tensorop

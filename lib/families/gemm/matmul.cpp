#include "families/gemm/kernels.hpp"
#include "plan/arithmetic.hpp"

namespace tensorop {
namespace {

Contraction simplified_contraction(const MatMulProblem& problem) {
  require_indexable(std::max(product(problem.a), product(problem.b)));
  Contraction gemm = with_merged_batch(contraction_of(problem));
  if (gemm.n() > 1) return gemm;
  // One column lies in memory as one row does.
  gemm = gemm.transposed();
  gemm.output.rows[0].stride = gemm.n();
  return gemm;
}

}  // namespace

std::vector<Choice> choices(const MatMulProblem& problem, const Features& features) {
  const Contraction gemm = simplified_contraction(problem);
  return gemm.k() == 0 ? Gemv::choices(gemm, features) : gemm_choices(gemm, features);
}

void emit(const MatMulProblem& problem, const Choice& choice, Destination& to) {
  emit_gemm(simplified_contraction(problem), choice, to);
}

}  // namespace tensorop

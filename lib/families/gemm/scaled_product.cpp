// Where the tensor cores do not take the factors as they are, those are widened first, which is exact.

#include "families/gemm/scaled_product.hpp"

#include <algorithm>

#include "families/gemm/byte_pairs.hpp"
#include "families/gemm/kernels.hpp"

namespace tensorop {
namespace {

// A setting of any GEMM kernel: whether it multiplies widened factors.
constexpr const char* widens_first = "widened";

Contraction float8_contraction(const ScaledProductProblem& problem) {
  Contraction gemm = contraction_of(problem.product);
  for (const int i : {0, 1}) {
    Format& format = gemm.factors.at(i).format;
    format.dtype = problem.factors.at(i);
    const ValueId scale = ValueId::input(i + (problem.product.c ? 3 : 2));
    if (problem.has_scales) format.scale = {DType::f32, {scale, 0, {0}, {{gemm.m(), 0}}, {{gemm.n(), 0}}}};
  }
  return gemm;
}

// Its sums are f32, for a formula to finish.
MatMulProblem widened_product(const ScaledProductProblem& problem) {
  const auto& [a, b] = problem.factors;
  MatMulProblem product = problem.product;
  product.dtype = is_narrow(a) && is_narrow(b) ? DType::f16
                  : is_narrow(a)               ? b
                  : is_narrow(b) || a == b     ? a
                                               : DType::f32;
  product.result = DType::f32;
  product.c.reset();
  product.hints.linked_operands = 0;
  return product;
}

}  // namespace

MapProblem finishing_map(const ScaledProductProblem& problem) {
  const MatMulProblem& product = problem.product;
  const Contraction gemm = contraction_of(product);
  std::vector<TensorInfo> inputs;
  if (product.c) inputs.push_back({product.dtype, {product.c->begin(), product.c->end()}});
  if (problem.has_scales) inputs.insert(inputs.end(), 2, {DType::f32, {}});
  inputs.push_back({DType::f32, {gemm.m(), gemm.n()}});
  const auto from_end = [&](int place) {
    return Expr::input(static_cast<int>(inputs.size()) - place, DType::f32);
  };
  const auto number = [](double value) {
    return Expr::constant({DType::f32, float_bits(DType::f32, value)});
  };
  Expr value = from_end(1);
  if (problem.has_scales)
    value =
        Expr::apply("mul", {value, Expr::apply("mul", {from_end(3), from_end(2)}, DType::f32)}, DType::f32);
  value = product.c
              ? Expr::apply("blend", {value, Expr::input(0, product.dtype), number(1), number(product.beta)},
                            product.dtype)
              : Expr::apply("cast", {value}, product.dtype);
  return {value, inputs, {product.dtype, inputs.back().shape}};
}

bool ScaledProductProblem::suits_float8_cores() const {
  const auto is_native = [](DType type) { return type == DType::f8e4m3fn || type == DType::f8e5m2; };
  return std::ranges::all_of(factors, is_native) && size_of(product.dtype) == 2 &&
         tensorop::product(product.a) > 0;
}

std::vector<Choice> choices(const ScaledProductProblem& problem, const Features& features) {
  std::vector<Choice> all = choices(widened_product(problem), features);
  for (Choice& choice : all) choice.settings[widens_first] = 1;
  if (!features.wgmma || !problem.suits_float8_cores()) return all;
  std::vector<Choice> native =
      GemmWgmma::choices(in_byte_pairs(float8_contraction(problem), problem.product.dtype), features);
  native.push_back(all.front());
  return native;
}

void emit(const ScaledProductProblem& problem, const Choice& choice, Destination& to) {
  if (!choice.settings.contains(widens_first))
    return emit_in_byte_pairs(float8_contraction(problem).bound(to.reads), problem.product.dtype, choice, to);
  const MatMulProblem widened = widened_product(problem);
  Destination rest = to;
  for (const int i : {0, 1}) {
    const TensorInfo wide{widened.dtype, i == 0 ? widened.a : widened.b};
    if (problem.factors.at(i) == wide.dtype || wide.elements() == 0) continue;
    rest.reads[i] = to.plan.add_temporary({wide.bytes()});
    emit_part(map_problem("cast", {{problem.factors.at(i), wide.shape}}, wide), to.reads[i], rest.reads[i],
              to);
  }
  emit(LinkedProblem{widened, finishing_map(problem)}, choice, rest);
}

}  // namespace tensorop

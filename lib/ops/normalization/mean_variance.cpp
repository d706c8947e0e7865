#include <algorithm>

#include "families/map/formulas.hpp"
#include "families/normalize/problem.hpp"
#include "families/reduce/problem.hpp"
#include "ops/common.hpp"
#include "ops/composer.hpp"
#include "ops/operators.hpp"
#include "reference/normalizations.hpp"

namespace tensorop {
namespace {

// ONNX adds this to the deviation, where other normalisations add their epsilon to the variance.
constexpr double deviation_addend = 1e-9F;

void define_mean_variance(Params& params, Operation& operation) {
  const TensorInfo& input = operation.inputs[0];
  const DType real = computed_type(input.dtype);
  Shape named = params.integers("axes");
  if (named.empty()) named = first_axes(input.shape.size());
  std::vector<std::size_t> axes = resolve_axes("axes", named, input);
  std::ranges::sort(axes);
  const reference::Lines lines(input.shape, axes);
  set_output(operation, 0, input);
  count_bytes(operation, input.bytes());
  operation.flops = saturating_product(input.elements(), 5);
  operation.sum_length = std::max<std::int64_t>(lines.length(), 1);
  // It keeps a constant line finite, and vanishes beside the addend.
  const double epsilon = real == DType::f64 ? 1e-60 : 1e-36;
  operation.reference = [=](std::span<const Tensor> inputs, int, Range range) {
    return reference::normalize(reference::standardization(epsilon, input.dtype, deviation_addend), inputs[0],
                                lines, {}, input.dtype, range);
  };
  if (input.elements() == 0) return lower_to(operation, constant_copy(input, 0));

  Shape perm = first_axes(input.shape.size());
  std::ranges::stable_partition(perm, [&](std::int64_t axis) {
    return !std::ranges::binary_search(axes, static_cast<std::size_t>(axis));
  });
  Shape back = perm;
  for (std::int64_t i = 0; i < std::ssize(perm); ++i) back[perm[i]] = i;
  Composer composer(operation);
  const Lowered moved = composer.transposed(composer.cast(composer.input(0), real), perm);
  const std::int64_t rows = input.elements() / lines.length();
  const Lowered standard = composer.solve(
      NormalizeProblem{real, real, NormalizeProblem::Kind::standardize, rows, lines.length(), 1, epsilon},
      {moved}, {real, {rows, lines.length()}});
  const Lowered inverse = composer.solve(
      ReduceProblem{
          real, {.kind = Reducer::Kind::inverse_deviation, .epsilon = epsilon}, rows, lines.length()},
      {moved}, {real, {rows, 1}});
  const Lowered result =
      composer.map("damped", {standard, inverse}, input.dtype, {{real, float_bits(real, deviation_addend)}});
  composer.give(0, composer.transposed(result.reshaped(moved.info.shape), back));
  composer.finish();
}

}  // namespace

std::vector<OperatorSchema> mean_variance_operators() {
  return {{.name = "mean_variance_normalization",
           .group = "Normalisation",
           .summary = "(x - mean) / (standard deviation + 1e-9), over any axes",
           .inputs = {{"x", "The data"}},
           .outputs = {{"y", "Of the same shape"}},
           .params = {{"axes", ParamKind::integers, "0,2,3", "The axes that share a mean"}},
           .types = float_types(),
           .example = {{"rand:{T}:2x3x4x5"}},
           .define = define_mean_variance}};
}

}  // namespace tensorop

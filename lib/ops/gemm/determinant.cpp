#include "reference/determinant.hpp"

#include "families/determinant/problem.hpp"
#include "families/map/formulas.hpp"
#include "ops/common.hpp"
#include "ops/composer.hpp"
#include "ops/operators.hpp"

namespace tensorop {
namespace {

void define_det(Params& /*params*/, Operation& operation) {
  const TensorInfo& input = operation.inputs[0];
  if (input.rank() < 2 || input.shape.back() != input.shape.end()[-2])
    throw bad_input("the input is {}; wanted square matrices in its last two axes", describe(input));
  const TensorInfo output{input.dtype, {input.shape.begin(), input.shape.end() - 2}};
  const std::int64_t size = input.shape.back();
  set_output(operation, 0, output);
  count_bytes(operation, input.bytes());
  operation.flops = saturating_product(input.elements(), size) / 3 * 2;
  operation.sum_length = std::max<std::int64_t>(size, 1);
  operation.reference = [](std::span<const Tensor> inputs, int, Range range) {
    return reference::determinants(inputs[0], range);
  };
  if (size == 0) return lower_to(operation, constant_copy(output, float_bits(input.dtype, 1)));
  Composer composer(operation);
  composer.give(0, composer.solve(DeterminantProblem{input.dtype, output.elements(), size},
                                  {composer.cast(composer.input(0), computed_type(input.dtype))}, output));
  composer.finish();
}

}  // namespace

std::vector<OperatorSchema> determinant_operators() {
  return {{.name = "det",
           .group = "Products",
           .summary = "The determinant of each matrix, by elimination with partial pivoting",
           .inputs = {{"x", "[..., M, M]"}},
           .outputs = {{"y", "[...]"}},
           .types = float_types(),
           .example = {{"rand:{T}:5x3x3"}},
           .define = define_det}};
}

}  // namespace tensorop

#include "ops/normalization/batch_statistics.hpp"

#include "families/normalize/problem.hpp"
#include "families/reduce/problem.hpp"
#include "ops/elementwise/elementwise.hpp"
#include "reference/normalizations.hpp"

namespace tensorop {
namespace {

// Each channel's elements are first put in one row.
Lowering batch_statistics_steps(const TensorInfo& x, const AxisSplit& split, double epsilon, double momentum,
                                std::size_t outputs) {
  const auto [images, channels, plane] = split;
  const std::int64_t count = images * plane;
  const DType type = x.dtype;
  const TensorInfo rows{type, {channels, count}};
  const TensorInfo column{type, {channels, 1}};
  Lowering lowering;
  const auto step = [&](Problem problem, std::vector<ValueId> reads, const TensorInfo& result) {
    const ValueId made = lowering.add_temporary(result);
    lowering.steps.push_back({std::move(problem), std::move(reads), {made}});
    return made;
  };
  const auto blend = [&](int output, ValueId own, double weight) {
    const MapProblem map{
        "blend", {column, column}, column, {real_constant(type, momentum), real_constant(type, weight)}};
    lowering.steps.push_back({map, {ValueId::input(2 + output), own}, {ValueId::output(output)}});
  };
  const ValueId data = step(strided_copy(x, {channels, images, plane}, {plane, channels * plane, 1}),
                            {ValueId::input(0)}, rows);
  const NormalizeProblem standardize{type, type,    NormalizeProblem::Kind::standardize, channels, count,
                                     1,    epsilon, Affine{type, channels, count, true}};
  const ValueId scaled = step(standardize, {data, ValueId::input(1), ValueId::input(2)}, rows);
  lowering.steps.push_back(
      {strided_copy(rows, {images, channels, plane}, {plane, count, 1}), {scaled}, {ValueId::output(0)}});
  if (outputs < 2) return lowering;
  const ValueId mean = step(ReduceProblem{type, {Reducer::Kind::mean}, channels, count}, {data}, column);
  blend(1, mean, 1 - momentum);
  if (outputs < 3) return lowering;
  const ValueId centred = step(MapProblem{"sub", {rows, column}, rows}, {data, mean}, rows);
  blend(2, step(ReduceProblem{type, {Reducer::Kind::sum_of_squares}, channels, count}, {centred}, column),
        (1 - momentum) / static_cast<double>(count));
  return lowering;
}

}  // namespace

void define_by_batch_statistics(const AxisSplit& split, double epsilon, double momentum,
                                Operation& operation) {
  const TensorInfo x = operation.inputs[0];
  require_among("in training_mode, the input", x.dtype, {DType::f32, DType::f64});
  require_one_type(operation.inputs);
  if (x.elements() == 0)
    throw bad_input("the input is {}, which has no statistics; wanted elements", describe(x));
  for (int output = 1; output < std::ssize(operation.outputs); ++output)
    set_output(operation, output, operation.inputs[3]);
  count_bytes(operation, x.bytes() + 4 * operation.inputs[1].bytes());
  operation.sum_length = split.outer * split.inner;
  operation.lower = [=, outputs = operation.outputs.size()] {
    return batch_statistics_steps(x, split, epsilon, momentum, outputs);
  };
  operation.reference = [=](std::span<const Tensor> inputs, int output, Range range) {
    const Tensor data = inputs[0].reshaped({split.outer, split.length, split.inner});
    const reference::Lines lines(data.shape(), {0, 2});
    if (output > 0)
      return reference::running_moments(data, lines, inputs[2 + output], momentum, output == 2, range);
    const Shape channels{split.length, 1};
    return reference::normalize(reference::standardization(epsilon, x.dtype), data, lines,
                                {&inputs[1], channels, &inputs[2], channels}, x.dtype, range);
  };
}

}  // namespace tensorop

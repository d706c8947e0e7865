#include "ops/normalization/batch_statistics.hpp"

#include "families/map/formulas.hpp"
#include "families/normalize/problem.hpp"
#include "families/reduce/problem.hpp"
#include "ops/composer.hpp"
#include "ops/elementwise/elementwise.hpp"
#include "reference/normalizations.hpp"

namespace tensorop {
namespace {

// Each channel's elements are first put in one row.
void lower_batch_statistics(const AxisSplit& split, double epsilon, double momentum, Operation& operation) {
  const auto [images, channels, plane] = split;
  const std::int64_t count = images * plane;
  const DType type = operation.inputs[0].dtype;
  const DType real = computed_type(type);
  const TensorInfo column{real, {channels, 1}};
  Composer composer(operation);
  const auto widened = [&](int input) {
    return composer.cast(composer.input(input), real).reshaped(column.shape);
  };
  const Lowered rows =
      composer
          .cast(composer.strided(composer.input(0), {channels, images, plane}, {plane, channels * plane, 1}),
                real)
          .reshaped({channels, count});
  const NormalizeProblem standardize{real, real,    NormalizeProblem::Kind::standardize, channels, count,
                                     1,    epsilon, Affine{real, channels, count, true}};
  const Lowered scaled = composer.solve(standardize, {rows, widened(1), widened(2)}, rows.info);
  composer.give(0,
                composer.strided(composer.cast(scaled, type), {images, channels, plane}, {plane, count, 1}));

  const auto reduced = [&](const Lowered& value, const Reducer& reducer) {
    return composer.solve(ReduceProblem{real, reducer, channels, count}, {value}, column);
  };
  const auto blend = [&](int output, const Lowered& own, double weight) {
    composer.give(output, composer.map("blend", {widened(2 + output), own}, operation.outputs[output].dtype,
                                       {real_constant(type, momentum), real_constant(type, weight)}));
  };
  const std::size_t outputs = operation.outputs.size();
  if (outputs > 1) {
    const Lowered mean = reduced(rows, {Reducer::Kind::mean});
    blend(1, mean, 1 - momentum);
    if (outputs > 2) {
      blend(2, reduced(composer.map("sub", {rows, mean}, real), {Reducer::Kind::sum_of_squares}),
            (1 - momentum) / static_cast<double>(count));
    }
    if (outputs > 3) composer.give(3, composer.cast(mean, operation.outputs[3].dtype));
  }
  if (outputs > 4) {
    const Lowered inverse = reduced(rows, {.kind = Reducer::Kind::inverse_deviation, .epsilon = epsilon});
    composer.give(4, composer.cast(inverse, operation.outputs[4].dtype));
  }
  composer.finish();
}

}  // namespace

void define_by_batch_statistics(const AxisSplit& split, double epsilon, double momentum,
                                Operation& operation) {
  const TensorInfo x = operation.inputs[0];
  if (x.elements() == 0)
    throw bad_input("the input is {}, which has no statistics; wanted elements", describe(x));
  for (int output = 1; output < std::ssize(operation.outputs); ++output)
    set_output(operation, output, operation.inputs[3]);
  count_bytes(operation, x.bytes() + 4 * operation.inputs[1].bytes());
  operation.sum_length = split.outer * split.inner;
  lower_batch_statistics(split, epsilon, momentum, operation);
  operation.reference = [=](std::span<const Tensor> inputs, int output, Range range) {
    const Tensor data = inputs[0].reshaped({split.outer, split.length, split.inner});
    const reference::Lines lines(data.shape(), {0, 2});
    if (output == 3) return reference::line_means(data, lines, inputs[3].dtype(), range);
    if (output == 4) return reference::inverse_deviations(data, lines, epsilon, inputs[3].dtype(), range);
    if (output > 0)
      return reference::running_moments(data, lines, inputs[2 + output], momentum, output == 2, range);
    const Shape channels{split.length, 1};
    return reference::normalize(reference::standardization(epsilon, x.dtype), data, lines,
                                {&inputs[1], channels, &inputs[2], channels}, x.dtype, range);
  };
}

}  // namespace tensorop

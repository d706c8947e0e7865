#include "reference/reductions.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "families/reduce/problem.hpp"
#include "families/scan/problem.hpp"
#include "ops/common.hpp"
#include "ops/composer.hpp"
#include "ops/operators.hpp"
#include "reference/integers.hpp"
#include "tensor/error.hpp"

namespace tensorop {
namespace {

using ReducerKind = Reducer::Kind;
using reference::Reduction;

// Takes each run of neighbouring axes as one, and the longest first, so that least is left for the others.
ReduceProblem reduction_over(const TensorInfo& input, const Reducer& reducer,
                             const std::vector<std::size_t>& axes) {
  Shape extents;
  std::vector<bool> reduced;
  for (std::size_t axis = 0; axis < input.shape.size(); ++axis) {
    const bool named = std::ranges::count(axes, axis) > 0;
    if (input.shape[axis] == 1) continue;
    if (extents.empty() || reduced.back() != named) {
      extents.push_back(1);
      reduced.push_back(named);
    }
    extents.back() *= input.shape[axis];
  }
  std::vector<std::size_t> runs;
  for (std::size_t run = 0; run < extents.size(); ++run) {
    if (reduced[run]) runs.push_back(run);
  }
  if (runs.empty()) return {input.dtype, reducer, 1, 1, input.elements()};
  std::ranges::stable_sort(runs, std::greater(), [&](std::size_t run) { return extents[run]; });

  std::vector<std::array<std::int64_t, 3>> stages;
  for (const std::size_t run : runs) {
    const AxisSplit split = split_at(extents, run, run + 1);
    stages.push_back({split.outer, split.length, split.inner});
    extents[run] = 1;
  }
  return {input.dtype, reducer, stages[0][0], stages[0][1], stages[0][2], {stages.begin() + 1, stages.end()}};
}

void set_reduced_output(const Params& params, const std::vector<std::size_t>& axes, DType type,
                        Operation& operation) {
  const TensorInfo& input = operation.inputs[0];
  Shape shape;
  for (std::size_t axis = 0; axis < input.shape.size(); ++axis) {
    const bool reduced = std::ranges::count(axes, axis) > 0;
    if (!reduced || params.flag("keepdims")) shape.push_back(reduced ? 1 : input.shape[axis]);
  }
  set_output(operation, 0, {type, shape});
  count_bytes(operation, input.bytes());
  operation.flops = input.elements();
}

// As ONNX Runtime has them: exp(x - greatest) is truncated, so it counts the greatest elements.
void define_integer_log_sum(bool of_exponentials, const std::vector<std::size_t>& axes,
                            Operation& operation) {
  const DType type = operation.inputs[0].dtype;
  const std::string over =
      fmt::format(R"({{"axes": [{}], "noop_with_empty_axes": 1}})", fmt::join(axes, ","));
  Composer composer(operation);
  const auto log_of_sum = [&](const Lowered& terms) {
    const Lowered sum = composer.cast(composer.call("reduce_sum", {terms}, over), DType::f32);
    return composer.cast(composer.call("log", {sum}), type);
  };
  const Lowered x = composer.input(0);
  Lowered result = of_exponentials ? composer.call("reduce_max", {x}, over) : log_of_sum(x);
  if (of_exponentials && x.info.elements() > 0)
    result =
        composer.call("add", {result, log_of_sum(composer.cast(composer.call("equal", {x, result}), type))});
  composer.give(0, result);
  composer.finish();
  operation.error.near_ties = true;
  operation.reference = [=, lines = reference::Lines(x.info.shape, axes)](std::span<const Tensor> inputs, int,
                                                                          Range range) {
    return reference::integer_log_sum(inputs[0], lines, of_exponentials, range);
  };
}

void define_reduction(Reduction reduction, ReducerKind kind, Params& params, Operation& operation) {
  const TensorInfo& input = operation.inputs[0];
  params.default_to("axes", {});
  Shape named = params.integers("axes");
  if (named.empty() && !params.flag("noop_with_empty_axes")) named = first_axes(input.shape.size());
  const std::vector<std::size_t> axes = resolve_axes("axes", named, input);
  set_reduced_output(params, axes, input.dtype, operation);

  const reference::Lines lines(input.shape, axes);
  const std::int64_t terms = std::max<std::int64_t>(lines.length(), 1);
  operation.sum_length = kind == ReducerKind::max || kind == ReducerKind::min ? 0 : terms;
  if (!is_float(input.dtype) && (reduction == Reduction::log_sum || reduction == Reduction::log_sum_exp))
    return define_integer_log_sum(reduction == Reduction::log_sum_exp, axes, operation);
  // Factors near 1 round downwards more often than upwards.
  if (reduction == Reduction::product)
    operation.error.roundings = 4 * std::sqrt(static_cast<double>(terms)) + static_cast<double>(terms) / 4;
  if (kind == ReducerKind::mean && !is_float(input.dtype)) kind = ReducerKind::truncated_mean;
  if (lines.length() == 0) {
    lower_to(operation,
             constant_copy(operation.outputs[0], reference::reduce_nothing(reduction, input.dtype)));
  } else {
    lower_to(operation, reduction_over(input, {.kind = kind, .p = 1}, axes));
  }
  operation.reference = [=](std::span<const Tensor> inputs, int, Range range) {
    return reference::reduce(reduction, inputs[0], lines, range);
  };
}

void define_arg(ReducerKind kind, Params& params, Operation& operation) {
  const TensorInfo& input = operation.inputs[0];
  const std::size_t axis = resolve_axis(params, "axis", input);
  if (input.shape[axis] == 0) {
    throw bad_input("the input is {}, whose axis {} is empty; wanted an element to point at", describe(input),
                    axis);
  }
  set_reduced_output(params, {axis}, DType::i64, operation);
  const bool last = params.flag("select_last_index");
  const AxisSplit split = split_at(input.shape, axis, axis + 1);
  lower_to(operation,
           ReduceProblem{input.dtype, {.kind = kind, .last = last}, split.outer, split.length, split.inner});
  operation.reference = [=](std::span<const Tensor> inputs, int, Range range) {
    return reference::arg_extreme(kind == ReducerKind::arg_max, last, inputs[0], {inputs[0].shape(), {axis}},
                                  range);
  };
}

void define_scan(Reduction reduction, Params& params, Operation& operation) {
  const TensorInfo& input = operation.inputs[0];
  const std::size_t axis = resolve_axis(params, "axis", input);
  const AxisSplit split = split_at(input.shape, axis, axis + 1);
  const bool exclusive = params.flag("exclusive");
  const bool reverse = params.flag("reverse");
  set_output(operation, 0, input);
  count_bytes(operation, input.bytes());
  operation.flops = input.elements();
  operation.sum_length = std::max<std::int64_t>(split.length, 1);
  // No sum of f16 values leaves the range of f32.
  const bool may_overflow = is_float(input.dtype) && input.dtype != DType::f16;
  const ReducerKind sum = may_overflow ? ReducerKind::sum_in_range : ReducerKind::sum;
  lower_to(operation, ScanProblem{input.dtype, split.outer, split.length, split.inner, exclusive, reverse,
                                  false, reduction == Reduction::sum ? sum : ReducerKind::product});
  operation.reference = [=](std::span<const Tensor> inputs, int, Range range) {
    return reference::scan(reduction, exclusive, reverse, inputs[0], {inputs[0].shape(), {axis}}, range);
  };
}

ParamSchema keepdims() {
  return {.name = "keepdims",
          .kind = ParamKind::flag,
          .default_value = "1",
          .help = "Whether reduced axes stay, with extent 1",
          .pytorch_note = "PyTorch drops them"};
}

OperatorSchema reduction(const std::string& name, std::string summary, Reduction which, ReducerKind kind,
                         std::vector<DType> types = numeric_types()) {
  return {
      .name = "reduce_" + name,
      .group = "Reductions",
      .summary = std::move(summary),
      .inputs = {{"x", "The data"}},
      .outputs = {{"y", "One element for each position on the other axes"}},
      .params =
          {ParamSchema{"axes", ParamKind::integers, "", "The axes to reduce; by default all"}.from_input(1),
           keepdims(),
           {"noop_with_empty_axes", ParamKind::flag, "0", "Whether no `axes` means none rather than all"}},
      .types = std::move(types),
      .example = {{which == Reduction::log_sum ? "rand:{T}:4x6:1..2" : "rand:{T}:4x6"}, {"axes=1"}},
      .define = std::bind_front(define_reduction, which, kind)};
}

OperatorSchema arg(std::string name, const std::string& what, ReducerKind kind) {
  return {.name = std::move(name),
          .group = "Reductions",
          .summary = "The position of the " + what + " element along an axis; a NaN wins",
          .inputs = {{"x", "The data"}},
          .outputs = {{"y", "i64 positions"}},
          .params = {{.name = "axis",
                      .default_value = "0",
                      .help = "The axis to search",
                      .pytorch_note = "PyTorch flattens"},
                     keepdims(),
                     {"select_last_index", ParamKind::flag, "0",
                      "Whether the last of equals is taken, not the first"}},
          .types = numeric_types(),
          .example = {{"rand:{T}:4x6"}, {"axis=1"}},
          .define = std::bind_front(define_arg, kind)};
}

OperatorSchema running(std::string name, const std::string& noun, Reduction which) {
  return {.name = std::move(name),
          .group = "Reductions",
          .summary = "Running " + noun + "s along an axis; integers wrap",
          .inputs = {{"x", "The data"}},
          .outputs = {{"y", "Of the same shape"}},
          .params = {ParamSchema{"axis", ParamKind::integer, "", "The axis to go along", true}.from_input(1),
                     {"exclusive", ParamKind::flag, "0", "Whether a " + noun + " leaves out its own element"},
                     {"reverse", ParamKind::flag, "0", "Whether the " + noun + "s start from the end"}},
          .types = numeric_types(),
          .example = {{"rand:{T}:4x6"}, {"axis=1"}},
          .define = std::bind_front(define_scan, which)};
}

}  // namespace

std::vector<OperatorSchema> reduction_operators() {
  return {
      reduction("sum", "The sum; integers wrap", Reduction::sum, ReducerKind::sum),
      reduction("mean", "The mean; of integers, their 32- or 64-bit sum divided and truncated",
                Reduction::mean, ReducerKind::mean),
      reduction("max", "The greatest element; NaN propagates", Reduction::max, ReducerKind::max,
                every_type()),
      reduction("min", "The least element; NaN propagates", Reduction::min, ReducerKind::min, every_type()),
      reduction("prod", "The product; integers wrap", Reduction::product, ReducerKind::product),
      reduction("l1", "The sum of magnitudes", Reduction::l1, ReducerKind::lp_norm),
      reduction("l2", "The Euclidean norm; of integers, rounded down", Reduction::l2, ReducerKind::l2_norm),
      reduction("sum_square", "The sum of squares", Reduction::sum_square, ReducerKind::sum_of_squares),
      reduction("log_sum", "The logarithm of the sum; of integers, truncated", Reduction::log_sum,
                ReducerKind::log_sum, floats_and_wide_integers()),
      reduction("log_sum_exp", "The logarithm of the sum of exponentials, without overflow",
                Reduction::log_sum_exp, ReducerKind::log_sum_exp, floats_and_wide_integers()),
      arg("arg_max", "greatest", ReducerKind::arg_max),
      arg("arg_min", "least", ReducerKind::arg_min),
      running("cum_sum", "sum", Reduction::sum),
      running("cum_prod", "product", Reduction::product),
  };
}

}  // namespace tensorop

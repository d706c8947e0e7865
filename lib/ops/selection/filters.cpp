// Operators that keep some elements, and whose length therefore depends on the data.

#include "families/select/problem.hpp"
#include "ops/operators.hpp"
#include "ops/selection/marks.hpp"
#include "plan/arithmetic.hpp"
#include "reference/selection.hpp"

namespace tensorop {
namespace {

void define_non_zero(Params& /*params*/, Operation& operation) {
  const TensorInfo& input = operation.inputs[0];
  set_output(operation, 0, {DType::i64, {input.rank(), input.elements()}});
  // How much is written is not known.
  operation.bytes = input.bytes();
  operation.has_late_extents = true;
  Lowering lowering;
  if (input.elements() > 0) {
    const ValueId count = lowering.add_temporary({DType::i32, {}});
    // A scalar has a count, but no coordinates.
    const ValueId places = input.rank() > 0 ? ValueId::output(0) : lowering.add_temporary({DType::i64, {1}});
    lowering.steps.push_back({CompactProblem{input}, {ValueId::input(0)}, {places, count}});
    lowering.late_extents = {{0, 1, count}};
  }
  lower_to_steps(operation, lowering);
  operation.whole_reference = [](std::span<const Tensor> inputs) {
    return std::vector<reference::Answer>{reference::non_zero(inputs[0])};
  };
}

// The input's shape and the parameter `axis`; without that, the input is flattened.
std::pair<Shape, std::size_t> along_or_flat(const Params& params, const TensorInfo& input) {
  if (!params.has("axis")) return {{input.elements()}, 0};
  return {input.shape, resolve_axis(params, "axis", input)};
}

// Writes the first output: the slices of `data` whose marks are not zero.
void take_marked(Lowering& lowering, const Operation& operation, std::size_t axis, const AxisSplit& split,
                 ValueId data, ValueId marks, const TensorInfo& of_marks) {
  const TensorInfo info{DType::i32, of_marks.shape};
  const ValueId places = lowering.add_temporary(info);
  const ValueId count = lowering.add_temporary({DType::i32, {}});
  lowering.steps.push_back({CompactProblem{of_marks, info.dtype}, {marks}, {places, count}});
  take_places(lowering, operation, axis, split, data, {places, info, count});
}

void define_compress(Params& params, Operation& operation) {
  const TensorInfo& condition = operation.inputs[1];
  const auto [shape, axis] = along_or_flat(params, operation.inputs[0]);
  if (condition.dtype != DType::boolean || condition.rank() != 1 || condition.elements() > shape[axis]) {
    throw bad_input("input 'condition' is {}; wanted bool, along one axis of at most {}", describe(condition),
                    shape[axis]);
  }
  Shape bound = shape;
  bound[axis] = condition.elements();
  set_output(operation, 0, {operation.inputs[0].dtype, bound});
  operation.bytes = condition.bytes() + operation.outputs[0].bytes();
  operation.has_late_extents = true;
  Lowering lowering;
  if (condition.elements() > 0) {
    take_marked(lowering, operation, axis, split_at(shape, axis, axis + 1), ValueId::input(0),
                ValueId::input(1), condition);
  }
  lower_to_steps(operation, lowering);
  operation.whole_reference = [shape, axis](std::span<const Tensor> inputs) {
    return std::vector<reference::Answer>{reference::compress(inputs[0].reshaped(shape), inputs[1], axis)};
  };
}

// Keys, with the order that sorts them.
struct SortedKeys {
  SortedKeys(Lowering& lowering, ValueId values, DType type, std::int64_t count)
      : keys(values), info{type, {count}} {
    std::tie(in_order, order) = add_sorted(lowering, values, type, 1, count, false);
  }

  /// Completes an index kernel that includes sorted_keys.inc.
  [[nodiscard]] GenerateProblem completed(GenerateProblem problem) const {
    problem.inputs = {{"keys", info}, {"order", {DType::i32, info.shape}}};
    problem.numbers["keys"] = info.elements();
    return problem;
  }

  ValueId keys;
  TensorInfo info;
  ValueId in_order;
  ValueId order;
};

// One key for each slice, in the slices' order. Each round halves their width, so no kernel compares long
// ones.
SortedKeys slice_keys(Lowering& lowering, DType type, const AxisSplit& split) {
  const auto [outer, length, inner] = split;
  std::int64_t width = outer * inner;
  if (width == 0) return {lowering, add_filled(lowering, {DType::u32, {length}}, 0), DType::u32, length};
  ValueId rows = ValueId::input(0);
  if (outer > 1) {
    const TensorInfo all{type, {length * width}};
    rows = lowering.add_temporary(all);
    lowering.steps.push_back(
        {strided_copy(all, {length, outer, inner}, {inner, length * inner, 1}), {ValueId::input(0)}, {rows}});
  }
  SortedKeys sorted(lowering, rows, type, length * width);
  for (; width > 1; width = divide_up(width, 2)) {
    const std::int64_t pairs = divide_up(width, 2);
    const GenerateProblem halved{.kernel = "paired_ranks",
                                 .output = {DType::u64, {length, pairs}},
                                 .extents = {{"pairs", pairs}},
                                 .numbers = {{"width", width}}};
    sorted = {lowering, add_generated(lowering, sorted.completed(halved), {sorted.keys, sorted.order}),
              DType::u64, length * pairs};
  }
  return sorted;
}

Lowering unique_steps(const Operation& operation, std::size_t axis, const AxisSplit& split, bool in_order) {
  Lowering lowering;
  const SortedKeys sorted = slice_keys(lowering, operation.inputs[0].dtype, split);
  GenerateProblem step = sorted.completed({.kernel = "unique_marks",
                                           .output = {DType::i32, {split.length}},
                                           .constants = {{"SORTED", in_order ? 1 : 0}}});
  const ValueId firsts_marked =
      add_generated(lowering, step, {in_order ? sorted.in_order : sorted.keys, sorted.order});
  // Single elements are their own keys, so the distinct ones are among the sorted.
  if (in_order && operation.outputs.size() == 1 && split.outer * split.inner == 1) {
    take_marked(lowering, operation, axis, split, sorted.in_order, firsts_marked, step.output);
    return lowering;
  }
  const CountedMarks marks = count_marks(lowering, firsts_marked, split.length);

  step = marks.completed(step);
  step.kernel = "unique_parts";
  step.output.dtype = DType::i64;
  const auto outputs = static_cast<int>(operation.outputs.size());
  const ValueId firsts = outputs > 1 ? ValueId::output(1) : lowering.add_temporary(step.output);
  for (int part = 1; part < std::max(outputs, 2); ++part) {
    step.constants["PART"] = part;
    lowering.steps.push_back(
        {step, {marks.running, sorted.keys, sorted.order}, {part == 1 ? firsts : ValueId::output(part)}});
    if (part < outputs && part != 2) lowering.late_extents.push_back({part, 0, marks.count});
  }
  take_places(lowering, operation, axis, split, ValueId::input(0), {firsts, step.output, marks.count});
  return lowering;
}

void define_unique(Params& params, Operation& operation) {
  const auto [shape, axis] = along_or_flat(params, operation.inputs[0]);
  const bool sorted = params.flag("sorted");
  const auto outputs = static_cast<int>(operation.outputs.size());
  set_output(operation, 0, {operation.inputs[0].dtype, shape});
  for (int i = 1; i < outputs; ++i) set_output(operation, i, {DType::i64, {shape[axis]}});
  operation.bytes = operation.inputs[0].bytes() + (outputs > 2 ? operation.outputs[2].bytes() : 0);
  operation.has_late_extents = true;
  lower_to_steps(operation, shape[axis] == 0
                                ? Lowering{}
                                : unique_steps(operation, axis, split_at(shape, axis, axis + 1), sorted));
  operation.whole_reference = [shape, axis, sorted](std::span<const Tensor> inputs) {
    return reference::unique(inputs[0].reshaped(shape), axis, sorted);
  };
}

}  // namespace

std::vector<OperatorSchema> filter_operators() {
  const ParamSchema axis{"axis", ParamKind::integer, "",
                         "The axis of the slices; by default the input is flattened"};
  const std::vector<OperatorSchema> all{
      {.name = "non_zero",
       .summary = "The coordinates of the elements that are not zero",
       .inputs = {{"x", "Any shape; NaN is not zero"}},
       .outputs = {{"coordinates", "i64 [rank, count], in C order. The count depends on the data"}},
       .types = every_type(),
       .example = {{"rand:{T}:4x6:0..1"}},
       .define = define_non_zero},
      {.name = "compress",
       .summary = "The slices for which a condition holds",
       .inputs = {{"x", "The data"},
                  {"condition", "bool, one for each slice; slices beyond its end are dropped"}},
       .outputs = {{"y", "Its extent along the axis depends on the data"}},
       .params = {axis},
       .types = every_type(),
       .example = {{"rand:{T}:9x4", "rand:bool:9"}, {"axis=0"}},
       .define = define_compress},
      {.name = "unique",
       .summary = "The distinct elements, or slices",
       .inputs = {{"x", "The data; the zeros are equal, and so are all NaNs"}},
       .outputs = {{"y", "The first of each set of equals. Their number depends on the data"},
                   {"indices", "i64: where each is in x", true},
                   {"inverse_indices", "i64: where each of x's is in y", true},
                   {"counts", "i64: how often each is in x", true}},
       .params = {axis, {"sorted", ParamKind::flag, "1", "0 keeps the order in which they first occur"}},
       .types = every_type(),
       .example = {{"rand:{T}:4x6:0..1"}},
       .define = define_unique}};
  return in_group("Selecting", {all});
}

}  // namespace tensorop

// Operators that choose the greatest, or make a choice into a tensor.

#include <algorithm>

#include "families/reduce/problem.hpp"
#include "families/select/problem.hpp"
#include "ops/operators.hpp"
#include "ops/selection/marks.hpp"
#include "reference/indexing.hpp"
#include "reference/selection.hpp"

namespace tensorop {
namespace {

void define_top_k(Params& params, Operation& operation) {
  const TensorInfo& input = operation.inputs[0];
  const std::size_t axis = resolve_axis(params, "axis", input);
  const std::int64_t k = params.integer("k", {0, input.shape[axis]});
  const bool largest = params.flag("largest");
  Shape shape = input.shape;
  shape[axis] = k;
  operation.outputs.resize(2);
  set_output(operation, 0, {input.dtype, shape});
  set_output(operation, 1, {DType::i64, shape});
  count_bytes(operation, input.bytes());
  const AxisSplit split = split_at(input.shape, axis, axis + 1);
  lower_to(operation,
           SortProblem{input.dtype, split.outer, split.length, split.inner, k, largest, DType::i64});
  operation.whole_reference = [=](std::span<const Tensor> inputs) {
    return reference::top_k(inputs[0], axis, k, largest);
  };
}

GenerateProblem one_hot_rule(const TensorInfo& indices, const TensorInfo& output, std::size_t axis) {
  const AxisSplit split = split_at(output.shape, axis, axis + 1);
  return {.kernel = "one_hot",
          .output = {piece_type(size_of(output.dtype)), output.shape},
          .inputs = {{"indices", indices}},
          .extents = {{"depth", split.length}, {"inner", split.inner}},
          .numbers = {{"outer", split.outer}},
          .elements = {{"one", one_of_type(output.dtype)}},
          .chunk_bytes = 16};
}

void define_hardmax(Params& params, Operation& operation) {
  const TensorInfo& input = operation.inputs[0];
  const std::size_t axis = resolve_axis(params, "axis", input);
  set_output(operation, 0, input);
  count_bytes(operation, input.bytes());
  const AxisSplit split = split_at(input.shape, axis, axis + 1);
  Lowering lowering;
  if (input.elements() > 0) {
    const TensorInfo winners{DType::i64, {split.outer, split.inner}};
    const ValueId found = lowering.add_temporary(winners);
    const ReduceProblem search{input.dtype, {Reducer::Kind::arg_max}, split.outer, split.length, split.inner};
    lowering.steps = {{search, {ValueId::input(0)}, {found}},
                      {one_hot_rule(winners, input, axis), {found}, {ValueId::output(0)}}};
  }
  lower_to_steps(operation, lowering);
  operation.whole_reference = [axis](std::span<const Tensor> inputs) {
    return std::vector<reference::Answer>{reference::hardmax(inputs[0], axis)};
  };
}

void define_one_hot(Params& params, Operation& operation) {
  const TensorInfo& indices = operation.inputs[0];
  const TensorInfo& values = operation.inputs[1];
  if (values.shape != Shape{2})
    throw bad_input("input 'values' is {}; wanted two elements: off, then on", describe(values));
  const std::int64_t given = params.integer("axis", {-indices.rank() - 1, indices.rank()});
  const std::int64_t axis = given < 0 ? given + indices.rank() + 1 : given;
  Shape shape = indices.shape;
  shape.insert(shape.begin() + axis, params.integer("depth", {1, max_span}));
  set_output(operation, 0, {values.dtype, shape});
  count_bytes(operation, indices.bytes() + values.bytes());
  GenerateProblem problem = one_hot_rule(indices, operation.outputs[0], axis);
  problem.inputs.push_back({"values", {problem.output.dtype, {2}}});
  lower_to(operation, problem);
  operation.reference = [=](std::span<const Tensor> inputs, int, Range range) {
    return reference::one_hot(inputs[0], inputs[1], axis, shape, range);
  };
}

Lowering suppression_steps(const Operation& operation, const reference::Suppression& rule) {
  const TensorInfo& scores = operation.inputs[1];
  const SuppressProblem problem{scores.shape[0], scores.shape[1],        scores.shape[2],
                                rule.most,       rule.overlap_threshold, rule.centered};
  const TensorInfo words{DType::i32, scores.shape};
  Lowering lowering;
  const auto [sorted, order] = add_sorted(lowering, ValueId::input(1), DType::f32,
                                          problem.batches * problem.classes, problem.boxes, true);
  const ValueId alive = rule.score_threshold ? add_marks(lowering, sorted, scores,
                                                         float_bits(DType::f32, *rule.score_threshold))
                                             : add_filled(lowering, words, 1);
  lowering.steps.push_back({problem, {ValueId::input(0), order}, {alive}});
  const CountedMarks kept = count_marks(lowering, alive, scores.elements());
  const GenerateProblem triples{.kernel = "kept_boxes",
                                .output = operation.outputs[0],
                                .inputs = {{"order", words}},
                                .extents = {{"classes", problem.classes}, {"boxes", problem.boxes}},
                                .numbers = {{"most", operation.outputs[0].shape[0]}}};
  lowering.steps.push_back({kept.completed(triples), {kept.running, order}, {ValueId::output(0)}});
  lowering.late_extents = {{0, 0, kept.count}};
  return lowering;
}

void define_non_max_suppression(Params& params, Operation& operation) {
  const TensorInfo& boxes = operation.inputs[0];
  const TensorInfo& scores = operation.inputs[1];
  if (scores.dtype != DType::f32 || scores.rank() != 3 ||
      boxes.shape != Shape{scores.shape[0], scores.shape[2], 4}) {
    throw bad_input(
        "the boxes are {} and the scores {}; wanted f32 [batches, boxes, 4] and f32 [batches, classes, "
        "boxes]",
        describe(boxes), describe(scores));
  }
  reference::Suppression rule{
      std::clamp<std::int64_t>(params.integer("max_output_boxes_per_class"), 0, scores.shape[2]),
      static_cast<float>(params.finite_real("iou_threshold", 0)), std::nullopt,
      params.flag("center_point_box")};
  if (rule.overlap_threshold > 1)
    throw bad_input("parameter 'iou_threshold' is {}; wanted 0 to 1", rule.overlap_threshold);
  if (params.has("score_threshold"))
    rule.score_threshold = static_cast<float>(params.real("score_threshold"));
  set_output(operation, 0, {DType::i64, {scores.shape[0] * scores.shape[1] * rule.most, 3}});
  count_bytes(operation, boxes.bytes() + scores.bytes());
  operation.position_inputs = {0};
  operation.has_late_extents = true;
  lower_to_steps(operation,
                 operation.outputs[0].elements() == 0 ? Lowering{} : suppression_steps(operation, rule));
  operation.whole_reference = [rule](std::span<const Tensor> inputs) {
    return std::vector<reference::Answer>{reference::non_max_suppression(inputs[0], inputs[1], rule)};
  };
}

}  // namespace

std::vector<OperatorSchema> ranking_operators() {
  const std::vector<OperatorSchema> all{
      {.name = "top_k",
       .summary = "The k largest or smallest along an axis, in order; the lower index wins a tie",
       .inputs = {{"x", "The data; NaN is the largest"}},
       .outputs = {{"values", "With k along the axis"}, {"indices", "i64: where they are along it"}},
       .params = {input_param(1, {"k", ParamKind::integer, "", "How many; the whole axis sorts it", true}),
                  {"axis", ParamKind::integer, "-1", "The axis to search"},
                  {"largest", ParamKind::flag, "1", "0 takes the smallest"},
                  {"sorted", ParamKind::flag, "1",
                   "They are always sorted; with 0, a golden may have any order"}},
       .types = numeric_types(),
       .example = {{"rand:{T}:4x9"}, {"k=3"}},
       .define = define_top_k,
       .only_moves = true},
      {.name = "hardmax",
       .summary = "1 at the first maximum along an axis, and 0 elsewhere",
       .inputs = {{"x", "The data; a NaN wins"}},
       .outputs = {{"y", "Of the same type and shape"}},
       .params = {{"axis", ParamKind::integer, "-1", "The axis to search"}},
       .types = float_types(),
       .example = {{"rand:{T}:4x6"}},
       .define = define_hardmax},
      {.name = "one_hot",
       .summary = "A new axis that is on at each index, and off elsewhere",
       .inputs = {{"indices", "A negative one counts from the end; one outside the depth leaves all off"},
                  {"values", "Two elements of any type: off, then on"}},
       .outputs = {{"y", "Of the values' type"}},
       .params = {input_param(1, {"depth", ParamKind::integer, "", "The new axis's extent", true}),
                  {"axis", ParamKind::integer, "-1", "Where it stands in the result"}},
       .types = numeric_types(),
       .example = {{"rand:{T}:6:0..4", "rand:f32:2"}, {"depth=5"}},
       .define = define_one_hot,
       .only_moves = true},
      {.name = "non_max_suppression",
       .summary = "For each class, keeps the boxes that no kept box with a higher score overlaps too much",
       .inputs = {{"boxes", "[batches, boxes, 4]: y1, x1, y2, x2 of any two opposite corners"},
                  {"scores", "f32 [batches, classes, boxes]"}},
       .outputs = {{"selected", "i64 [kept, 3]: batch, class and box. The length depends on the data"}},
       .params = {input_param(2, {"max_output_boxes_per_class", ParamKind::integer, "0",
                                  "The most to keep; 0 keeps none"}),
                  input_param(3, {"iou_threshold", ParamKind::real, "0",
                                  "A greater intersection over union suppresses"}),
                  input_param(4, {"score_threshold", ParamKind::real, "", "Only a greater score is kept"}),
                  {"center_point_box", ParamKind::flag, "0",
                   "Whether a box is x, y of its centre, width and height"}},
       .types = {DType::f32},
       .example = {{"rand:{T}:1x20x4:0..9", "rand:f32:1x2x20"},
                   {"max_output_boxes_per_class=5", "iou_threshold=0.3"}},
       .define = define_non_max_suppression}};
  return in_group("Selecting", {all});
}

}  // namespace tensorop

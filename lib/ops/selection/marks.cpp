#include "ops/selection/marks.hpp"

#include "families/scan/problem.hpp"
#include "families/select/problem.hpp"

namespace tensorop {

GenerateProblem CountedMarks::completed(GenerateProblem problem) const {
  problem.inputs.insert(problem.inputs.begin(), {"running", {DType::i32, {length}}});
  problem.numbers["marks"] = length;
  return problem;
}

CountedMarks count_marks(Lowering& lowering, ValueId marks, std::int64_t length) {
  const CountedMarks counted{lowering.add_temporary({DType::i32, {length}}),
                             lowering.add_temporary({DType::i32, {}}), length};
  lowering.steps.push_back({ScanProblem{DType::i32, 1, length}, {marks}, {counted.running}});
  const CopyProblem last{.source_elements = length, .source_offset = length - 1, .axes = {{1, 1, 1}}};
  lowering.steps.push_back({last, {counted.running}, {counted.count}});
  return counted;
}

ValueId add_marks(Lowering& lowering, ValueId data, const TensorInfo& info, Bits threshold) {
  return add_generated(lowering,
                       {.kernel = "marks",
                        .output = {DType::i32, info.shape},
                        .inputs = {{"data", info, true}},
                        .elements = {{"threshold", threshold}}},
                       {data});
}

void take_places(Lowering& lowering, const Operation& operation, std::size_t axis, const AxisSplit& split,
                 ValueId data, const CountedPlaces& places) {
  const std::int64_t block_bytes = split.inner * size_of(operation.inputs[0].dtype);
  const DType piece = piece_type(block_bytes);
  const GenerateProblem take{.kernel = "take_places",
                             .output = in_pieces(operation.outputs[0], piece),
                             .inputs = {{"count", {DType::i32, {}}},
                                        {"data", in_pieces(operation.inputs[0], piece)},
                                        {"places", places.info}},
                             .extents = {{"inner", block_bytes / size_of(piece)}},
                             .numbers = {{"outer", split.outer}, {"length", split.length}}};
  lowering.steps.push_back({take, {places.count, data, places.values}, {ValueId::output(0)}});
  lowering.late_extents.push_back({0, static_cast<int>(axis), places.count});
}

std::pair<ValueId, ValueId> add_sorted(Lowering& lowering, ValueId data, DType type, std::int64_t rows,
                                       std::int64_t length, bool descending) {
  const ValueId values = lowering.add_temporary({type, {rows, length}});
  const ValueId order = lowering.add_temporary({DType::i32, {rows, length}});
  lowering.steps.push_back({SortProblem{type, rows, length, 1, length, descending}, {data}, {values, order}});
  return {values, order};
}

}  // namespace tensorop

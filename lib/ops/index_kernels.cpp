#include "ops/index_kernels.hpp"

#include <fmt/format.h>

namespace tensorop {

void lower_to_steps(Operation& operation, Lowering lowering) {
  operation.lower = [lowering = std::move(lowering)] { return lowering; };
}

ValueId add_generated(Lowering& lowering, const GenerateProblem& problem, std::vector<ValueId> reads) {
  const ValueId made = lowering.add_temporary(problem.output);
  lowering.steps.push_back({problem, std::move(reads), {made}});
  return made;
}

ValueId add_filled(Lowering& lowering, const TensorInfo& info, Bits value) {
  const ValueId made = lowering.add_temporary(info);
  lowering.steps.push_back({FillProblem{info, value}, {}, {made}});
  return made;
}

const TensorInfo& index_input(const Operation& operation, int input, std::string_view name) {
  require_among(fmt::format("input '{}'", name), operation.inputs[input].dtype, {DType::i32, DType::i64});
  return operation.inputs[input];
}

void require_within(Operation& operation, int input, std::string name, const ValidValues& valid,
                    std::string why) {
  const auto refusal = [op = operation.name, type = operation.inputs[input].dtype, name = std::move(name),
                        valid, why = std::move(why)](std::int64_t position, Bits index) {
    return bad_input("{}: element {} of '{}' is {}; wanted {} to {}, {}", op, position, name,
                     to_signed(type, index), valid.least, valid.most, why);
  };
  operation.position_inputs.push_back(input);
  operation.preconditions.push_back({input, valid, refusal});
}

void require_on_axis(Operation& operation, std::size_t axis, std::int64_t column, std::int64_t columns) {
  const std::int64_t extent = operation.inputs[0].shape[axis];
  require_within(operation, 1, "indices", {ValidValues::Kind::within, -extent, extent - 1, column, columns},
                 fmt::format("since axis {} has the extent {}", axis, extent));
}

std::pair<ValueId, DType> add_tuple_places(Lowering& lowering, const TensorInfo& indices,
                                           const Shape& extents) {
  if (extents.size() == 1) return {ValueId::input(1), indices.dtype};
  const GenerateProblem places{.kernel = "tuple_places",
                               .output = {DType::i32, {indices.elements() / std::ssize(extents)}},
                               .inputs = {{"indices", indices}},
                               .constants = {{"RANK", std::ssize(extents)}},
                               .number_lists = {{"extent", extents}},
                               .reach = product(extents)};
  return {add_generated(lowering, places, {ValueId::input(1)}), DType::i32};
}

std::vector<OperatorSchema> in_group(const std::string& group,
                                     std::initializer_list<std::vector<OperatorSchema>> lists) {
  std::vector<OperatorSchema> all;
  for (const auto& list : lists) all.insert(all.end(), list.begin(), list.end());
  for (OperatorSchema& schema : all) schema.group = group;
  return all;
}

ParamSchema input_param(int place, const ParamSchema& param) {
  return param.from_input(place);
}

DType result_type(const Params& params, DType fallback, const std::vector<DType>& allowed) {
  if (params.has("dtype")) return require_among("parameter 'dtype'", params.type("dtype"), allowed);
  return require_among("parameter 'dtype', which is by default the input's type,", fallback, allowed);
}

}  // namespace tensorop

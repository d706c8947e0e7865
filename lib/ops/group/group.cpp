// A group as JSON, and as an operation.

#include "ops/group/group.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "ops/common.hpp"
#include "ops/registry.hpp"
#include "tensor/text.hpp"

namespace tensorop {
namespace {

using OperandSource = GroupOperand::Source;

Json operand_json(const GroupOperand& operand) {
  if (operand.info.absent) return nullptr;
  Json json{{"shape", operand.info.shape}};
  if (operand.source == OperandSource::literal)
    json.update({{"dtype", name_of(operand.info.dtype)}, {"bits", operand.literal}});
  if (operand.source != OperandSource::literal)
    json[operand.source == OperandSource::input ? "input" : "step"] = operand.index;
  if (!operand.view) return json;
  json.update(
      {{"offset", operand.view->offset}, {"extents", operand.view->extents()}, {"strides", Json::array()}});
  for (const StridedView::Axis& axis : operand.view->axes) json["strides"].push_back(axis.stride);
  return json;
}

void require_in_group(bool holds, std::string_view wanted) {
  if (!holds) throw bad_input("parameter '{}' is not valid; wanted {}", group_param, wanted);
}

StridedView view_from(const Json& json, const TensorInfo& source) {
  const auto extents = json.at("extents").get<Shape>();
  const auto strides = json.at("strides").get<Shape>();
  const auto offset = json.at("offset").get<std::int64_t>();
  check_shape({source.dtype, extents}, "a view");
  require_in_group(extents.size() == strides.size(), "a stride for each extent of a view");
  long double first = offset;
  long double last = offset;
  for (std::size_t axis = 0; axis < extents.size(); ++axis)
    (strides[axis] < 0 ? first : last) += static_cast<long double>(extents[axis] - 1) * strides[axis];
  require_in_group(product(extents) == 0 || (first >= 0 && last < source.elements()),
                   "views that stay within their inputs");
  return StridedView::of(extents, strides, offset);
}

GroupOperand operand_from(const Json& json, const Group& group) {
  if (json.is_null()) return {.source = OperandSource::literal, .info = TensorInfo::none()};
  GroupOperand operand{.info = {DType::u8, json.at("shape").get<Shape>()}};
  check_shape(operand.info, "an operand");
  TensorInfo source{DType::u8, {}};
  if (json.contains("bits")) {
    source.dtype = parse_dtype(json.at("dtype").get<std::string>()).value();
    operand.source = OperandSource::literal;
    operand.literal = json.at("bits").get<Bits>() & mask_of(source.dtype);
  } else if (json.contains("step")) {
    operand.source = OperandSource::step;
    operand.index = json.at("step").get<int>();
    source = group.steps.at(operand.index).operation.outputs.front();
  } else {
    operand.index = json.at("input").get<int>();
    source = group.inputs.at(operand.index);
    if (json.contains("strides")) operand.view = view_from(json, source);
  }
  operand.info.dtype = source.dtype;
  require_in_group(operand.info.elements() == (operand.view ? operand.view->elements() : source.elements()),
                   "operands with as many elements as they read");
  return operand;
}

GroupStep step_from(const Json& json, const Group& group) {
  GroupStep step{.params = std::make_shared<const Json>(json.at("params"))};
  require_in_group(!step.params->contains(group_param), "no group within a group");
  std::vector<TensorInfo> infos;
  for (const Json& operand : json.at("inputs"))
    infos.push_back(step.operands.emplace_back(operand_from(operand, group)).info);
  step.operation = configure(find_operator(json.at("op").get<std::string>()), *step.params, infos);
  step.operands.resize(step.operation.inputs.size());
  const Operation& own = step.operation;
  require_in_group(group.steps.empty() ? can_lead_group(own)
                                       : own.map && own.outputs[0].elements() ==
                                                        group.steps[0].operation.outputs[0].elements(),
                   "one operator with one result, and then element-wise ones of that size");
  for (const Precondition& precondition : own.preconditions) {
    const GroupOperand& operand = step.operands[precondition.input];
    require_in_group(operand.source == OperandSource::input && !operand.view,
                     "indices that are whole inputs");
  }
  return step;
}

Group group_from(const Json& json, std::span<const TensorInfo> inputs) try {
  Group group{.inputs = {inputs.begin(), inputs.end()}, .constant_inputs = std::vector<bool>(inputs.size())};
  for (const TensorInfo& input : inputs) check_shape(input, "an input");
  for (const Json& input : json.at("constants")) group.constant_inputs.at(input.get<std::size_t>()) = true;
  require_in_group(!json.at("steps").empty() && json.at("steps").size() <= most_group_steps,
                   fmt::format("1 to {} steps", most_group_steps));
  for (const Json& step : json.at("steps")) group.steps.push_back(step_from(step, group));
  return group;
} catch (const Error&) {
  throw;
} catch (const std::exception& error) {
  throw bad_input("parameter '{}' is not a group as --fuse writes it: {}", group_param,
                  printable(error.what(), 200));
}

void count_group(const Group& group, Operation& operation) {
  const GroupStep* head = group.head();
  std::set<int> counted;
  operation.bytes = operation.outputs[0].bytes();
  if (head != nullptr) operation.bytes += head->operation.bytes - head->operation.outputs[0].bytes();
  for (const GroupStep& step : group.steps) {
    const Operation& own = step.operation;
    for (const GroupOperand& operand : step.operands) {
      if (operand.source == OperandSource::input && counted.insert(operand.index).second && &step != head)
        operation.bytes += operand.info.bytes();
    }
    if (head == nullptr || &step == head) operation.flops += own.flops;
    operation.sum_length = std::max(operation.sum_length, own.sum_length);
    operation.error.has_noisy_goldens |= own.error.has_noisy_goldens;
  }
  if (group.steps.size() == 1) operation.error = group.steps[0].operation.error;
  // The steps' own roundings are in each element's bound.
  if (group.steps.size() > 1) operation.error.near_ties = true;
}

}  // namespace

bool can_lead_group(const Operation& operation) {
  return operation.outputs.size() == 1 && operation.reference && !operation.whole_reference &&
         operation.lower().presets.empty();
}

Json group_params(const Group& group, std::size_t main) {
  Json steps = Json::array();
  for (const GroupStep& step : group.steps) {
    Json operands = Json::array();
    std::ranges::transform(step.operands, std::back_inserter(operands), operand_json);
    steps.push_back({{"op", step.operation.name}, {"params", *step.params}, {"inputs", operands}});
  }
  Json constants = Json::array();
  for (std::size_t i = 0; i < group.constant_inputs.size(); ++i) {
    if (group.constant_inputs[i]) constants.push_back(i);
  }
  Json params = *group.steps.at(main).operation.params;
  params[group_param] = {{"steps", steps}, {"constants", constants}};
  return params;
}

Operation configure_group(const OperatorSchema& schema, const Json& params,
                          std::span<const TensorInfo> inputs) {
  const Group group = group_from(params.at(group_param), inputs);
  const auto main =
      std::ranges::find(group.steps, schema.name, [](const GroupStep& step) { return step.operation.name; });
  require_in_group(main != group.steps.end() && !inputs.empty(), "an input, and a step of this operator");
  const GroupStep& first = group.steps.front();
  Operation operation{.name = schema.name,
                      .params = std::make_shared<const Json>(group_params(group, main - group.steps.begin())),
                      .inputs = group.inputs,
                      .outputs = group.steps.back().operation.outputs,
                      .preconditions = first.operation.preconditions,
                      .is_group = true,
                      .constant_inputs = group.constant_inputs};
  for (Precondition& precondition : operation.preconditions)
    precondition.input = first.operands[precondition.input].index;
  for (const int input : first.operation.position_inputs) {
    if (first.operands[input].source == OperandSource::input)
      operation.position_inputs.push_back(first.operands[input].index);
  }
  count_group(group, operation);
  set_group_lowering(group, operation);
  set_group_reference(group, operation);
  return operation;
}

}  // namespace tensorop

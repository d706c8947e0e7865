#include "ops/graph/composition.hpp"

#include <algorithm>

#include "ops/common.hpp"
#include "ops/composer.hpp"
#include "ops/graph/grouping.hpp"
#include "ops/index_kernels.hpp"
#include "ops/registry.hpp"

namespace tensorop {
namespace {

std::function<Lowering()> lowering_of(const fusion::Graph& graph, Operation shell, bool apart) {
  Composer composer(shell);
  std::map<int, Lowered> values;
  const auto lowered = [&](const fusion::View& view) -> Lowered {
    if (view.value == fusion::none) return {{}, view.info};
    const fusion::GraphValue& known = graph.values[view.value];
    if (known.name != fusion::none) return composer.input(known.name).reshaped(view.shape());
    if (!values.contains(view.value)) {
      const Bits number = known.info.elements() == 0 ? 0 : known.data().bits(0);
      values[view.value] = composer.filled(known.info, number);
    }
    return values[view.value].reshaped(view.shape());
  };
  for (const fusion::Op& op : std::span(graph.ops).first(graph.ops.size() - 1)) {
    std::vector<Lowered> inputs;
    std::ranges::transform(op.inputs, std::back_inserter(inputs), lowered);
    const Operation& inner = *op.operation;
    const std::vector<Lowered> results =
        composer.call_all(inner, apart && inner.lower_apart ? inner.lower_apart() : inner.lower(), inputs);
    for (std::size_t i = 0; i < results.size(); ++i) values[op.outputs[i]] = results[i];
  }
  for (int i = 0; const fusion::View& output : graph.ops.back().inputs)
    values[output.value] = composer.give(i++, lowered(output));
  composer.finish();
  return shell.lower;
}

// An input's own indices are checked as the operator that takes them would check them.
void adopt_from_steps(const fusion::Graph& graph, Operation& operation) {
  const std::vector<Precondition> own = operation.preconditions;
  std::int64_t bytes_moved = 0;
  std::vector<bool> is_rounded(graph.values.size());
  for (const fusion::Op& op : std::span(graph.ops).first(graph.ops.size() - 1)) {
    const Operation& inner = *op.operation;
    const auto input_at = [&](int place) { return graph.values[op.inputs[place].value].name; };
    for (Precondition precondition : inner.preconditions) {
      precondition.input = input_at(precondition.input);
      if (precondition.input != fusion::none &&
          std::ranges::count(own, precondition.input, &Precondition::input) == 0)
        operation.preconditions.push_back(precondition);
    }
    for (const int place : inner.position_inputs) {
      if (input_at(place) != fusion::none) operation.position_inputs.push_back(input_at(place));
    }
    const auto reads_rounded = [&](const fusion::View& view) {
      return view.value != fusion::none && is_rounded[view.value];
    };
    for (const int output : op.outputs)
      is_rounded[output] = inner.sum_length > 0 || std::ranges::any_of(op.inputs, reads_rounded);
    operation.flops = std::min(operation.flops + inner.flops, std::int64_t{1} << 61);
    bytes_moved = std::min(bytes_moved + inner.bytes, std::int64_t{1} << 61);
    operation.sum_length = std::max(operation.sum_length, inner.sum_length);
    operation.error.roundings = std::max(operation.error.roundings, inner.error.roundings);
    operation.error.is_noisy |= inner.error.is_noisy;
    operation.error.has_noisy_goldens |= inner.error.has_noisy_goldens;
  }
  count_bytes(operation, std::min(input_bytes(operation), bytes_moved));
  for (int i = 0; i < std::ssize(operation.outputs); ++i) {
    if (!is_rounded[graph.ops.back().inputs[i].value] || !is_float(operation.outputs[i].dtype))
      operation.error.moved_outputs.push_back(i);
  }
}

}  // namespace

Error Parts::refusal(std::size_t input, std::string_view wanted) const {
  return bad_input("input '{}' is {}; wanted {}", schema.inputs[input].name, describe(inputs[input].info),
                   wanted);
}

void Parts::require(std::size_t input, const TensorInfo& wanted) const {
  if (has(input) && inputs[input].info != wanted) throw refusal(input, describe(wanted));
}

Shape Parts::shape_of(std::size_t input, int rank, std::string_view meaning) const {
  if (!has(input) || inputs[input].info.rank() != rank) throw refusal(input, meaning);
  return inputs[input].shape();
}

void Parts::require_within(std::size_t input, std::int64_t least, std::int64_t most, std::string why) {
  Operation asking{.name = schema.name, .inputs = std::vector(input + 1, inputs[input].info)};
  const std::string& name = schema.inputs[input].name;
  index_input(asking, static_cast<int>(input), name);
  tensorop::require_within(asking, static_cast<int>(input), name, {ValidValues::Kind::within, least, most},
                           std::move(why));
  preconditions.push_back(asking.preconditions.front());
}

Json Parts::params_for(std::string_view op) const {
  const Json own = *params.filled();
  Json shared = Json::object();
  for (const ParamSchema& param : find_operator(op).params) {
    if (own.contains(param.name)) shared[param.name] = own[param.name];
  }
  return shared;
}

fusion::View Parts::counting(DType type, std::int64_t count) {
  return call("range", {}, {{"limit", count}, {"dtype", name_of(type)}});
}

std::vector<fusion::View> Composition::add_to(fusion::Graph& graph, std::vector<fusion::View> inputs,
                                              std::vector<Precondition>* preconditions) const {
  inputs.resize(schema.inputs.size());
  Parts parts{graph, schema, params, std::move(inputs), outputs};
  std::vector<fusion::View> results = recipe(parts);
  results.resize(outputs);
  if (preconditions != nullptr) *preconditions = parts.preconditions;
  return results;
}

void compose(Recipe recipe, const Params& params, Operation& operation) {
  const Composition composition{recipe, find_operator(operation.name), params, operation.outputs.size()};
  fusion::Graph graph;
  graph.has_constants = false;
  std::vector<fusion::View> inputs;
  for (const TensorInfo& info : operation.inputs)
    inputs.push_back(info.absent ? fusion::View()
                                 : graph.add_value({.info = info, .name = static_cast<int>(inputs.size())}));
  const std::vector<fusion::View> results = composition.add_to(graph, inputs, &operation.preconditions);
  for (int i = 0; i < std::ssize(results); ++i) set_output(operation, i, results[i].info);
  // Only an operator has parameters, by which a fused model can name it. The steps lack the recipe's own
  // checks.
  if (operation.preconditions.empty() &&
      std::ranges::all_of(graph.ops, [](const fusion::Op& op) { return op.params != nullptr; }))
    operation.composition = std::make_shared<const Composition>(composition);
  graph.add_op({.inputs = results});

  const auto groups = std::make_shared<const fusion::Graph>(fusion::grouped(graph));
  adopt_from_steps(*groups, operation);
  const Operation shell{.inputs = operation.inputs, .outputs = operation.outputs};
  operation.lower = lowering_of(*groups, shell, false);
  if (std::ranges::any_of(groups->ops,
                          [](const fusion::Op& op) { return op.operation && op.operation->lower_apart; }))
    operation.lower_apart = [groups, shell] { return lowering_of(*groups, shell, true)(); };
  set_composed_reference(groups, operation);
}

}  // namespace tensorop

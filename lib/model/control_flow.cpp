#include "model/control_flow.hpp"

#include <nlohmann/json.hpp>

#include "model/node_kinds.hpp"
#include "ops/common.hpp"
#include "ops/registry.hpp"

namespace tensorop {
namespace {

/// A value that the node needs could not be made.
struct MissingValue {};

Held scalar_of(DType type, std::int64_t number) {
  Tensor tensor(TensorInfo{type, {}});
  tensor.set_bits(0, static_cast<Bits>(number));
  return {tensor, true};
}

std::int64_t only_element(const Held& held, DType type, std::string_view what) {
  const TensorInfo& info = held.value.info();
  if (info.elements() != 1 || info.dtype != type)
    throw bad_input("{} is {}; wanted one {}", what, describe(info), name_of(type));
  if (!has_data(held.value)) throw MissingValue();
  return static_cast<std::int64_t>(held.value.read({0, 1}).bits(0));
}

bool is_true(const Held& condition) {
  return only_element(condition, DType::boolean, "the condition") != 0;
}

/// An attribute with an entry for each scanned input or output, which is 0 by default.
Shape entries_of(const Node& node, const std::string& attribute, std::size_t count) {
  const Shape entries = integers_of(node, attribute);
  if (!entries.empty() && entries.size() != count)
    throw bad_input("'{}' has {} entries; wanted {}", attribute, entries.size(), count);
  return entries.empty() ? Shape(count) : entries;
}

}  // namespace

std::vector<Held> ControlFlow::run(std::span<const Held> inputs) try {
  if (node_.kind == Node::Kind::branch)
    return run_graph(is_true(inputs[0]) ? "then_branch" : "else_branch", {});
  if (!visitor_.repeats()) return {};
  if (node_.kind == Node::Kind::loop) return loop(inputs);
  return node_.operator_set < 9 ? scan_batch(inputs) : scan(inputs, "scan_input_directions");
} catch (const MissingValue&) {
  return {};
}

ControlFlow::Values ControlFlow::run_graph(const std::string& name, std::span<const Held> inputs) {
  std::optional<Values> outputs = walk_.run_graph(*node_.graphs.at(name), inputs, visitor_);
  if (!outputs) throw MissingValue();
  return std::move(*outputs);
}

Held ControlFlow::compute(std::string_view op, const Json& params, std::span<const Held> inputs) {
  const Call call = make_call(find_operator(op), params, inputs);
  const std::vector<Value> outputs = visitor_.compute(node_, call);
  if (outputs.empty()) throw MissingValue();
  return {outputs.front(), call.constant};
}

// A gather, so that every round is the same problem.
Held ControlFlow::slice(const Held& whole, std::size_t axis, std::int64_t position) {
  return compute("gather", {{"axis", axis}}, Values{whole, scalar_of(DType::i64, position)});
}

Held ControlFlow::stack(Values parts, std::int64_t axis, const Port& port) {
  TensorInfo part{port.dtype.value_or(DType::f32)};
  for (const DeclaredExtent& extent : port.shape.value_or(std::vector<DeclaredExtent>()))
    part.shape.push_back(extent.size.value_or(0));
  if (!parts.empty()) part = parts.front().value.info();
  const std::size_t place =
      resolve_axes("scan_output_axes", {axis}, {part.dtype, Shape(part.rank() + 1)}).front();
  TensorInfo layer = part;
  layer.shape.insert(layer.shape.begin() + static_cast<std::ptrdiff_t>(place), parts.empty() ? 0 : 1);
  check_shape(layer, "a scan output");
  if (parts.empty()) return {Tensor(layer)};
  for (Held& one : parts) {
    if (one.value.info() != part)
      throw bad_input("a scan output is {} in one round and {} in another", describe(part),
                      describe(one.value.info()));
    one.value = one.value.reshaped(layer.shape);
  }
  return compute("concat", {{"axis", place}}, parts);
}

ControlFlow::Values ControlFlow::loop(std::span<const Held> inputs) {
  const auto given = [&](std::size_t place) {
    return place < inputs.size() && !inputs[place].value.info().absent;
  };
  const std::int64_t trips = given(0) ? only_element(inputs[0], DType::i64, "the trip count") : INT64_MAX;
  const Graph& body = *node_.graphs.at("body");
  // The round's number, the condition, and the values that are carried on.
  Values state{scalar_of(DType::i64, 0), given(1) ? inputs[1] : scalar_of(DType::boolean, 1)};
  if (inputs.size() > 2) state.insert(state.end(), inputs.begin() + 2, inputs.end());
  const std::size_t first_scanned = state.size() - 1;
  std::vector<Values> scanned(body.outputs.size() - first_scanned);
  for (std::int64_t round = 0; round < trips && is_true(state[1]); ++round) {
    state[0] = scalar_of(DType::i64, round);
    const Values outputs = run_graph("body", state);
    std::copy_n(outputs.begin(), first_scanned, state.begin() + 1);
    for (std::size_t i = 0; i < scanned.size(); ++i) scanned[i].push_back(outputs[first_scanned + i]);
  }
  state.erase(state.begin(), state.begin() + 2);
  for (std::size_t i = 0; i < scanned.size(); ++i)
    state.push_back(stack(std::move(scanned[i]), 0, body.outputs[first_scanned + i]));
  return state;
}

ControlFlow::Values ControlFlow::scan(std::span<const Held> inputs, const std::string& directions) {
  const Graph& body = *node_.graphs.at("body");
  const std::span sequences = inputs.last(integers_of(node_, "num_scan_inputs").front());
  const std::size_t carried = inputs.size() - sequences.size();
  const Shape backwards = entries_of(node_, directions, sequences.size());
  std::vector<std::size_t> axes;
  std::int64_t length = 0;
  for (const std::int64_t axis : entries_of(node_, "scan_input_axes", sequences.size())) {
    const TensorInfo& info = sequences[axes.size()].value.info();
    axes.push_back(resolve_axes("scan_input_axes", {axis}, info).front());
    if (axes.size() > 1 && info.shape[axes.back()] != length)
      throw bad_input("its inputs have {} and {} steps; wanted one length", length, info.shape[axes.back()]);
    length = info.shape[axes.back()];
  }
  std::vector<Values> scanned(body.outputs.size() - carried);
  const Shape output_axes = entries_of(node_, "scan_output_axes", scanned.size());
  const Shape output_backwards = entries_of(node_, "scan_output_directions", scanned.size());

  Values state(inputs.begin(), inputs.begin() + static_cast<std::ptrdiff_t>(carried));
  for (std::int64_t round = 0; round < length; ++round) {
    for (std::size_t i = 0; i < sequences.size(); ++i)
      state.push_back(slice(sequences[i], axes[i], backwards[i] != 0 ? length - 1 - round : round));
    state = run_graph("body", state);
    for (std::size_t i = 0; i < scanned.size(); ++i) scanned[i].push_back(state[carried + i]);
    state.erase(state.begin() + static_cast<std::ptrdiff_t>(carried), state.end());
  }
  for (std::size_t i = 0; i < scanned.size(); ++i) {
    if (output_backwards[i] != 0) std::ranges::reverse(scanned[i]);
    state.push_back(stack(std::move(scanned[i]), output_axes[i], body.outputs[carried + i]));
  }
  return state;
}

// Operator set 8 had a batch as every value's first axis.
ControlFlow::Values ControlFlow::scan_batch(std::span<const Held> inputs) {
  if (!inputs[0].value.info().absent) throw unsupported("tensorop does not have Scan's sequence_lens");
  inputs = inputs.subspan(1);
  const TensorInfo& first = inputs[0].value.info();
  if (first.rank() == 0) throw bad_input("an input is {}; wanted a batch as its first axis", describe(first));
  std::vector<Values> parts(node_.outputs.size());
  for (std::int64_t sample = 0; sample < first.shape[0]; ++sample) {
    Values own;
    for (const Held& input : inputs) own.push_back(slice(input, 0, sample));
    const Values outputs = scan(own, "directions");
    for (std::size_t i = 0; i < parts.size(); ++i) parts[i].push_back(outputs[i]);
  }
  Values outputs;
  for (Values& part : parts)
    outputs.push_back(stack(std::move(part), 0, node_.graphs.at("body")->outputs[outputs.size()]));
  return outputs;
}

}  // namespace tensorop

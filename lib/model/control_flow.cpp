#include "model/control_flow.hpp"

#include <nlohmann/json.hpp>

#include "model/composites.hpp"
#include "model/node_kinds.hpp"
#include "model/sequences.hpp"
#include "model/shape_inference.hpp"
#include "ops/common.hpp"

namespace tensorop {
namespace {

std::int64_t only_element(const ModelValue& held, DType type, std::string_view what) {
  const TensorInfo& info = held.value.info();
  if (info.elements() != 1 || info.dtype != type)
    throw bad_input("{} is {}; wanted one {}", what, describe(info), name_of(type));
  if (!has_data(held.value)) throw MissingValue();
  return static_cast<std::int64_t>(held.value.reader().read({0, 1}).bits(0));
}

bool is_true(const ModelValue& condition) {
  return only_element(condition, DType::boolean, "the condition") != 0;
}

/// An attribute with an entry for each scanned input or output, which is 0 by default.
Shape entries_of(const Node& node, const std::string& attribute, std::size_t count) {
  const Shape entries = integers_of(node, attribute);
  if (!entries.empty() && entries.size() != count)
    throw bad_input("'{}' has {} entries; wanted {}", attribute, entries.size(), count);
  return entries.empty() ? Shape(count) : entries;
}

bool is_input_symbol(const Model& model, const std::string& symbol) {
  return !symbol.empty() && std::ranges::any_of(model.graph.inputs, [&](const Port& port) {
    return port.shape && std::ranges::count(*port.shape, symbol, &DeclaredExtent::symbol) > 0;
  });
}

// Exporters declare a loop's counter and its condition as scalars, or as lists of one.
ModelValue as_declared(ModelValue scalar, const Port& port) {
  if (port.shape && port.shape->size() <= 1 && scalar.value.info().elements() == 1)
    scalar.value = scalar.value.reshaped(Shape(port.shape->size(), 1));
  return scalar;
}

}  // namespace

std::vector<ModelValue> ControlFlow::run(std::span<const ModelValue> inputs) {
  if (node_.kind == Node::Kind::branch)
    return run_graph(is_true(inputs[0]) ? "then_branch" : "else_branch", {});
  if (node_.kind == Node::Kind::sequence) return {run_sequence_node(node_, inputs, calls_)};
  if (node_.kind == Node::Kind::composite)
    return {run_composite(node_, inputs, calls_, std::bind_front(&ControlFlow::run_graph, this))};
  if (node_.kind == Node::Kind::sequence_map) return map_sequences(inputs);
  if (!visitor_.repeats()) return {};
  if (node_.kind == Node::Kind::loop) return loop(inputs);
  require_tensors(inputs);
  return node_.operator_set < 9 ? scan_batch(inputs) : scan(inputs, "scan_input_directions");
}

ControlFlow::Values ControlFlow::run_graph(const std::string& name, std::span<const ModelValue> inputs) {
  Values outputs;
  for (const std::optional<ModelValue>& output :
       interpreter_.run_graph(*node_.graphs.at(name), inputs, visitor_)) {
    if (!output) throw MissingValue();
    outputs.push_back(*output);
  }
  return outputs;
}

// A gather, so that every round is the same problem.
ModelValue ControlFlow::slice(const ModelValue& whole, std::size_t axis, std::int64_t position) {
  return calls_.compute("gather", {{"axis", axis}}, Values{whole, scalar_of(DType::i64, position)});
}

std::vector<TensorInfo> ControlFlow::unrun_outputs(std::span<const ModelValue> inputs) {
  ShapeInference inference;
  std::vector<TensorInfo> infos;
  for (const std::optional<ModelValue>& inferred :
       Interpreter(interpreter_).run_graph(body(), inputs, inference)) {
    const Port& port = body().outputs[infos.size()];
    TensorInfo info = inferred ? inferred->value.info() : TensorInfo{port.dtype.value_or(DType::f32)};
    if (port.shape && (!inferred || port.shape->size() != info.shape.size())) {
      info.shape.clear();
      for (const DeclaredExtent& extent : *port.shape) info.shape.push_back(extent.size.value_or(0));
    }
    // ONNX Runtime takes the shape from the graph alone, and gives 0 for what only the model's inputs say.
    for (std::size_t axis = 0; port.shape && axis < info.shape.size(); ++axis) {
      if (is_input_symbol(*interpreter_.model_, (*port.shape)[axis].symbol)) info.shape[axis] = 0;
    }
    infos.push_back(info);
  }
  return infos;
}

void ControlFlow::add_scan_outputs(Values& state, std::vector<Values> scanned, const Shape& axes,
                                   std::span<const ModelValue> first_inputs) {
  if (scanned.empty()) return;
  const bool has_run = !scanned.front().empty();
  const std::vector<TensorInfo> unrun = has_run ? std::vector<TensorInfo>() : unrun_outputs(first_inputs);
  for (std::size_t i = 0; i < scanned.size(); ++i) {
    state.push_back(
        has_run ? calls_.stack(std::move(scanned[i]), axes[i])
                : ModelValue{Tensor(stacked(unrun[unrun.size() - scanned.size() + i], axes[i], 0).first)});
  }
}

ControlFlow::Values ControlFlow::loop(std::span<const ModelValue> inputs) {
  const auto given = [&](std::size_t place) { return place < inputs.size() && !inputs[place].is_absent(); };
  const std::int64_t trips = given(0) ? only_element(inputs[0], DType::i64, "the trip count") : INT64_MAX;
  const auto counter = [&](std::int64_t round) {
    return as_declared(scalar_of(DType::i64, round), body().inputs[0]);
  };
  // The round's number, the condition, and the values that are carried on.
  Values state{counter(0),
               as_declared(given(1) ? inputs[1] : scalar_of(DType::boolean, 1), body().inputs[1])};
  if (inputs.size() > 2) state.insert(state.end(), inputs.begin() + 2, inputs.end());
  const std::size_t first_scanned = state.size() - 1;
  std::vector<Values> scanned(body().outputs.size() - first_scanned);
  for (std::int64_t round = 0; round < trips && is_true(state[1]); ++round) {
    state[0] = counter(round);
    const Values outputs = run_graph("body", state);
    std::copy_n(outputs.begin(), first_scanned, state.begin() + 1);
    for (std::size_t i = 0; i < scanned.size(); ++i) scanned[i].push_back(outputs[first_scanned + i]);
  }
  Values outputs(state.begin() + 2, state.end());
  const Shape axes(scanned.size(), 0);
  add_scan_outputs(outputs, std::move(scanned), axes, state);
  return outputs;
}

ControlFlow::Values ControlFlow::scan(std::span<const ModelValue> inputs, const std::string& directions,
                                      std::optional<std::int64_t> steps) {
  const std::span sequences = inputs.last(integers_of(node_, "num_scan_inputs").front());
  const auto carried = static_cast<std::ptrdiff_t>(inputs.size() - sequences.size());
  const Shape backwards = entries_of(node_, directions, sequences.size());
  std::vector<std::size_t> axes;
  Values first_inputs(inputs.begin(), inputs.begin() + carried);
  std::int64_t length = 0;
  for (const std::int64_t axis : entries_of(node_, "scan_input_axes", sequences.size())) {
    TensorInfo info = sequences[axes.size()].value.info();
    axes.push_back(resolve_axes("scan_input_axes", {axis}, info).front());
    if (axes.size() > 1 && info.shape[axes.back()] != length)
      throw bad_input("its inputs have {} and {} steps; wanted one length", length, info.shape[axes.back()]);
    length = info.shape[axes.back()];
    info.shape.erase(info.shape.begin() + static_cast<std::ptrdiff_t>(axes.back()));
    first_inputs.push_back({placeholder(info)});
  }
  if (steps && (*steps < 0 || *steps > length))
    throw bad_input("'sequence_lens' holds {}; wanted 0 to {}, the inputs' steps", *steps, length);
  const std::int64_t rounds = steps.value_or(length);
  std::vector<Values> scanned(body().outputs.size() - carried);
  const Shape output_axes = entries_of(node_, "scan_output_axes", scanned.size());
  const Shape output_backwards = entries_of(node_, "scan_output_directions", scanned.size());

  Values state(inputs.begin(), inputs.begin() + carried);
  for (std::int64_t round = 0; round < rounds; ++round) {
    for (std::size_t i = 0; i < sequences.size(); ++i)
      state.push_back(slice(sequences[i], axes[i], backwards[i] != 0 ? rounds - 1 - round : round));
    state = run_graph("body", state);
    for (std::size_t i = 0; i < scanned.size(); ++i) scanned[i].push_back(state[carried + i]);
    state.erase(state.begin() + carried, state.end());
  }
  for (std::size_t i = 0; i < scanned.size(); ++i) {
    if (output_backwards[i] != 0) std::ranges::reverse(scanned[i]);
  }
  add_scan_outputs(state, std::move(scanned), output_axes, first_inputs);
  // Zeros stand for the steps beyond a sequence's own length.
  for (std::size_t i = carried; rounds < length && i < state.size(); ++i)
    state[i] =
        calls_.compute("pad", {{"axes", Shape{0}}, {"pads", Shape{0, length - rounds}}}, {&state[i], 1});
  return state;
}

// Operator set 8 had a batch as every value's first axis, and a length for each of its sequences.
ControlFlow::Values ControlFlow::scan_batch(std::span<const ModelValue> inputs) {
  const TensorInfo& first = inputs[1].value.info();
  if (first.rank() == 0 || first.shape[0] == 0)
    throw bad_input("an input is {}; wanted a batch of 1 or more as its first axis", describe(first));
  const Shape lengths =
      inputs[0].is_absent() ? Shape() : integers_in(inputs[0], "'sequence_lens'", first.shape[0]);
  std::vector<Values> parts(node_.outputs.size());
  for (std::int64_t sample = 0; sample < first.shape[0]; ++sample) {
    Values own;
    for (const ModelValue& input : inputs.subspan(1)) own.push_back(slice(input, 0, sample));
    const Values outputs =
        scan(own, "directions", lengths.empty() ? std::nullopt : std::optional(lengths[sample]));
    for (std::size_t i = 0; i < parts.size(); ++i) parts[i].push_back(outputs[i]);
  }
  Values outputs;
  for (Values& part : parts) outputs.push_back(calls_.stack(std::move(part), 0));
  return outputs;
}

// The body gets one element of each sequence, and each tensor whole.
ControlFlow::Values ControlFlow::map_sequences(std::span<const ModelValue> inputs) {
  const std::size_t length = elements_of(inputs[0]).size();
  for (const ModelValue& input : inputs) {
    if (input.elements && input.length != length)
      throw bad_input("its sequences have {} and {} elements; wanted one length", length, input.length);
  }
  std::vector<Values> mapped(node_.outputs.size());
  for (std::size_t position = 0; position < length; ++position) {
    Values own;
    for (const ModelValue& input : inputs)
      own.push_back(input.elements ? (*input.elements)[position] : input);
    const Values results = run_graph("body", own);
    require_tensors(results);
    for (std::size_t i = 0; i < mapped.size(); ++i) mapped[i].push_back(results[i]);
  }
  Values outputs;
  for (Values& elements : mapped) outputs.push_back(sequence_of(std::move(elements)));
  return outputs;
}

}  // namespace tensorop

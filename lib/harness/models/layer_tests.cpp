#include "harness/models/layer_tests.hpp"

#include <algorithm>

#include "harness/models/drift.hpp"
#include "runtime/preconditions.hpp"
#include "tensor/stopwatch.hpp"

namespace tensorop {
namespace {

/// Up to the first that is missing.
std::vector<Value> leading_values(const NodeOutputs& outputs) {
  std::vector<Value> values;
  for (std::size_t i = 0; i < outputs.size() && outputs[i]; ++i) values.push_back(*outputs[i]);
  return values;
}

// The reference would read beyond a tensor.
void require_valid_values(const Call& call) {
  for (const Precondition& precondition : call.operation.preconditions) {
    if (precondition.only_on_devices) continue;
    if (auto refusal = refusal_of(precondition, call.inputs[precondition.input].reader()))
      throw Error(*refusal);
  }
}

}  // namespace

LayerTests::LayerTests(ModelRunner& runner, Walk& walk, LayerOptions options)
    : runner_(runner), walk_(walk), options_(std::move(options)) {
  for (const Target& target : runner.targets()) lanes_.push_back({target, {runner.model(), target.info}});
  const std::vector<Node>& nodes = runner.model().graph.nodes;
  const auto is_selected = [&](const Node* node) { return options_.selected.contains(node); };
  for (std::int64_t i = 0; i < std::ssize(nodes); ++i) {
    const auto has_selected = [&](const auto& named) {
      return std::ranges::any_of(all_nodes(*named.second), is_selected);
    };
    if (is_selected(&nodes[i]) || std::ranges::any_of(nodes[i].graphs, has_selected)) left_ = i + 1;
  }
}

std::vector<CaseResult> LayerTests::run() {
  runner_.drive(walk_, *this, [&] { return left_ == 0; });
  std::vector<CaseResult> results;
  for (const Lane& lane : lanes_) std::ranges::copy(lane.results.all(), std::back_inserter(results));
  return results;
}

const std::optional<Value>& LayerTests::golden_of(Slot slot) {
  const auto [entry, is_new] = open_goldens_.try_emplace(slot);
  if (!is_new || slot == no_slot) return entry->second;
  const ModelValue& value = runner_.model().values[slot];
  if (!value.in_subgraph && options_.goldens.contains(value.name))
    entry->second = open_reader(options_.goldens.at(value.name), runner_.spool());
  return entry->second;
}

// Another runtime's random numbers are the next nodes' inputs, but nothing to compare with.
NodeOutputs LayerTests::goldens_for(const Node& node, const Call& call) {
  NodeOutputs goldens(call.operation.outputs.size());
  if (node.kind != Node::Kind::operation || call.draws) return goldens;
  for (std::size_t i = 0; i < std::min(goldens.size(), node.outputs.size()); ++i)
    goldens[i] = golden_of(node.outputs[i]);
  for (std::size_t i = 0; i < goldens.size(); ++i) {
    if (goldens[i] && runner_.model().values[node.outputs[i]].has_any_values &&
        goldens[i]->info() == call.operation.outputs[i])
      goldens[i].reset();
  }
  if (goldens[0] && goldens[0]->info().shape == call.node_shape)
    goldens[0] = goldens[0]->reshaped(call.operation.outputs[0].shape);
  return goldens;
}

bool LayerTests::has_drifted_input(const Node& node) const {
  return std::ranges::any_of(node.inputs, [&](Slot slot) { return drifted_.contains(slot); });
}

// A runtime may keep f32 between 16-bit nodes, and round only what it dumps. Moving data rounds the same.
bool LayerTests::has_rounded_input(const Node& node, const Call& call) const {
  const auto is_narrow = [](const TensorInfo& info) {
    return is_float(info.dtype) && size_of(info.dtype) == 2;
  };
  const bool only_moves =
      call.operation.sum_length == 0 && std::ranges::all_of(call.operation.outputs, is_narrow);
  return !only_moves && std::ranges::any_of(call.operation.inputs, is_narrow) &&
         std::ranges::any_of(node.inputs, [&](Slot slot) { return replaced_.contains(slot); });
}

void LayerTests::explain(Lane& lane, const Node& node) {
  lane.results.describe_inputs(node, walk_, [&](Slot slot) {
    if (drifted_.contains(slot)) return ", as ref has it: --expect lacks it, so the error may be older";
    return replaced_.contains(slot) ? ", as --expect has it" : "";
  });
}

void LayerTests::test_on(Lane& lane, const Node& node, const Call& call, Check& check,
                         const NodeOutputs& goldens, const StatedTolerance& tolerance) {
  const Stopwatch watch;
  std::vector<Value> actual;
  bool is_wrong = false;
  try {
    PrepareOptions options{.guard_outputs = true};
    if (!call.on_host) options.candidate = runner_.options().tuning.find(lane.target.info, call.operation);
    const Computed computed =
        Placement(runner_.session(lane.target), runner_.host(), true).compute(call, options);
    lane.results.add(node, computed);
    actual = computed.outputs;
    const bool is_reference = computed.place != Place::device || lane.target.device == nullptr;
    for (int i = 0; i < std::ssize(actual); ++i) {
      const TensorReader expected = goldens[i]     ? goldens[i]->reader()
                                    : is_reference ? actual[i].reader()
                                                   : check.answer(i);
      const Comparison comparison = goldens[i]     ? check.against_golden(i, actual[i], expected)
                                    : is_reference ? Comparison()
                                                   : check.against_reference(i, actual[i]);
      is_wrong =
          lane.results.judge(node, i, comparison, closeness_of(actual[i].reader(), expected)) || is_wrong;
    }
  } catch (const Error& error) {
    if (error.code() == ExitCode::bad_input) throw;
    is_wrong = lane.results.set(node, status_for(error.code()), error.what()) &&
               error.code() != ExitCode::unsupported;
  }
  CaseResult& result = lane.results.of(node);
  if (is_wrong) explain(lane, node);
  if (is_wrong && options_.failures != nullptr) {
    std::vector<Value> expected;
    for (int i = 0; i < std::ssize(goldens); ++i)
      expected.push_back(goldens[i] ? *goldens[i] : check.answer(i));
    save_failure(*options_.failures, result, call, tolerance, actual, expected);
  }
  result.seconds += watch.seconds();
}

void LayerTests::save_case(const Node& node, const Call& call, const NodeOutputs& goldens,
                           const std::vector<Value>& answers) {
  if (node.kind != Node::Kind::operation || !saved_.insert(&node).second) return;
  NodeOutputs expected = goldens;
  for (std::size_t i = 0; i < expected.size(); ++i) {
    // A case's goldens are held to one node's tolerance.
    if (!expected[i] || has_drifted_input(node) || has_rounded_input(node, call)) expected[i] = answers[i];
  }
  options_.saved_cases->add(node.name, call, options_.tolerance, leading_values(expected));
}

std::vector<Value> LayerTests::compute(const Node& node, const Call& call) {
  require_valid_values(call);
  if (call.operation.sum_length == 0) exact_.insert(&node);
  if (call.draws && node.in_subgraph) subgraph_drew_ = true;
  if (call.operation.has_late_extents) late_.insert(&node);
  const NodeOutputs goldens = goldens_for(node, call);
  const bool is_selected = options_.selected.contains(&node);
  const bool has_all = std::ranges::equal(
      goldens, call.operation.outputs,
      [](const auto& golden, const TensorInfo& info) { return golden && golden->info() == info; });
  if (!is_selected) return has_all ? leading_values(goldens) : compute_on_host(runner_.host(), call);

  const bool is_drifted = has_drifted_input(node) || has_rounded_input(node, call);
  Check check(call.operation, call.inputs, {options_.tolerance});
  StatedTolerance tolerance = options_.tolerance;
  for (int i = static_cast<int>(goldens.size()) - 1; is_drifted && i >= 0; --i) {
    if (!goldens[i]) continue;
    tolerance.least = drift_tolerance(goldens[i]->reader());
    check.allow_golden(i, tolerance.least);
  }
  for (Lane& lane : lanes_) test_on(lane, node, call, check, goldens, tolerance);
  std::vector<Value> answers;
  if (call.on_host) {
    answers = compute_on_host(runner_.host(), call);
  } else if (has_all && (!is_drifted || options_.saved_cases == nullptr)) {
    answers = leading_values(goldens);
  } else {
    for (int i = 0; i < std::ssize(goldens); ++i) answers.emplace_back(check.answer(i));
  }
  if (options_.saved_cases != nullptr) save_case(node, call, goldens, answers);
  return answers;
}

void LayerTests::fail(const Node& node, const Error& error) {
  // A disk that is full, say, is no verdict on a node.
  if (error.code() == ExitCode::system_failure) throw naming_node(error, node);
  met_bad_input_ = met_bad_input_ || error.code() == ExitCode::bad_input;
  // One that is not selected still shows, if nodes after it must go without its outputs.
  const bool is_dumped =
      std::ranges::all_of(node.outputs, [&](Slot slot) { return slot == no_slot || golden_of(slot); });
  if (!options_.selected.contains(&node) && is_dumped) return;
  for (Lane& lane : lanes_) {
    lane.results.set(node, status_for(error.code()), error.what());
    if (error.code() != ExitCode::unsupported) explain(lane, node);
  }
}

// An If, a Loop or a Scan, whose subgraph's values are not among the goldens.
void LayerTests::judge_whole(const Node& node, const NodeOutputs& outputs) {
  for (int i = 0; i < std::ssize(outputs); ++i) {
    const std::optional<Value>& golden = golden_of(node.outputs[i]);
    if (!golden || !outputs[i] || outputs[i]->info().absent) continue;
    const Comparison comparison =
        compare_after_many_layers(outputs[i]->reader(), golden->reader(), options_.tolerance);
    for (Lane& lane : lanes_) {
      if (lane.results.judge(node, i, comparison, closeness_of(outputs[i]->reader(), golden->reader())))
        explain(lane, node);
    }
  }
}

void LayerTests::finish(const Node& node, NodeOutputs& outputs) {
  const bool is_selected = options_.selected.contains(&node);
  if (is_selected && node.kind != Node::Kind::operation && !subgraph_drew_) judge_whole(node, outputs);
  const bool drifts = !options_.goldens.empty() && !node.in_subgraph && node.kind != Node::Kind::constant &&
                      (!exact_.contains(&node) || has_drifted_input(node));
  bool has_run = outputs.empty();
  bool has_golden = false;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    has_run = has_run || outputs[i];
    const std::optional<Value>& golden = golden_of(node.outputs[i]);
    has_golden = has_golden || golden;
    // One of another type or shape would make the next nodes fail too, unless its extents follow from data.
    const bool fits = golden && (!outputs[i] || golden->info() == outputs[i]->info() ||
                                 (late_.contains(&node) && golden->info().dtype == outputs[i]->info().dtype &&
                                  golden->info().rank() == outputs[i]->info().rank()));
    if (fits && (node.kind != Node::Kind::constant || !outputs[i])) {
      outputs[i] = golden;
      replaced_.insert(node.outputs[i]);
    } else if (drifts && node.outputs[i] != no_slot) {
      drifted_.insert(node.outputs[i]);
    }
  }
  open_goldens_.clear();
  if (!node.in_subgraph) {
    --left_;
    subgraph_drew_ = false;
  }
  if (!is_selected) return;
  if (has_golden) ++nodes_with_goldens_;
  for (Lane& lane : lanes_) {
    lane.results.of(node);
    if (!has_run)
      lane.results.set(node, CaseStatus::unsupported, "not run: an earlier node gave no value for an input");
  }
}

}  // namespace tensorop

#include "harness/models/layer_tests.hpp"

#include <algorithm>

#include "harness/compare/compare_report.hpp"
#include "harness/compare/only_nans.hpp"
#include "runtime/preconditions.hpp"
#include "tensor/stopwatch.hpp"
#include "tensor/text.hpp"

namespace tensorop {
namespace {

/// Up to the first that is missing.
std::vector<Value> leading_values(const NodeOutputs& outputs) {
  std::vector<Value> values;
  for (std::size_t i = 0; i < outputs.size() && outputs[i]; ++i) values.push_back(*outputs[i]);
  return values;
}

/// The reference's answers; or `with_goldens`, those where there are any.
std::vector<Value> expected_of(Job& job, bool with_goldens) {
  std::vector<Value> values;
  for (int i = 0; i < std::ssize(job.operation().outputs); ++i) {
    const TensorReader* golden = with_goldens ? job.golden(i) : nullptr;
    values.push_back(golden != nullptr ? Value(*golden) : Value(job.reference().answer(i)));
  }
  return values;
}

}  // namespace

LayerTests::LayerTests(ModelRunner& runner, Interpreter& interpreter, LayerOptions options)
    : runner_(runner),
      interpreter_(interpreter),
      options_(std::move(options)),
      coverage_(runner.model(), options_.goldens),
      carried_goldens_(options_.fused != nullptr ? without_bypassed(*options_.fused, options_.goldens)
                                                 : options_.goldens),
      start_(options_.fused != nullptr ? options_.fused->original_interpreter() : interpreter) {
  if (options_.fused != nullptr && options_.goldens.empty() && !options_.min_snr)
    fusion_.emplace(*options_.fused);
  for (const Target& target : runner.targets()) devices_.push_back({target, {runner.model(), target.info}});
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
  runner_.drive(interpreter_, *this, [&] { return left_ == 0; });
  for (const auto& [group, status, message] :
       fusion_ ? fusion_->judge(options_.tolerance) : std::vector<FusionCheck::Verdict>()) {
    for (TestedDevice& device : devices_) device.results.set(*group, status, message);
  }
  std::vector<CaseResult> results;
  for (const TestedDevice& device : devices_)
    std::ranges::copy(device.results.all(), std::back_inserter(results));
  return results;
}

const std::optional<Value>& LayerTests::golden_of(Slot slot) {
  const auto [entry, is_new] = open_goldens_.try_emplace(slot);
  if (const TensorSource* source = is_new ? find_golden(runner_.model(), options_.goldens, slot) : nullptr)
    entry->second = open_reader(*source, runner_.spool());
  return entry->second;
}

NodeOutputs LayerTests::goldens_for(const Node& node, const Call& call) {
  const std::vector<TensorInfo>& infos = call.operation.outputs;
  NodeOutputs goldens(infos.size());
  if (node.kind != Node::Kind::operation) return goldens;
  for (std::size_t i = 0; i < std::min(goldens.size(), node.outputs.size()); ++i) {
    goldens[i] = golden_of(node.outputs[i]);
    if (!goldens[i]) continue;
    if (i == 0 && goldens[0]->info().shape == call.node_shape)
      goldens[0] = goldens[0]->reshaped(infos[0].shape);
    // Another runtime's random numbers are the next nodes' inputs. Only a wrong type or shape is left to
    // fail.
    const bool has_any_values = call.draws || runner_.model().values[node.outputs[i]].has_any_values;
    if (has_any_values && goldens[i]->info() == infos[i]) goldens[i].reset();
  }
  return goldens;
}

void LayerTests::explain(TestedDevice& device, const Node& node) {
  device.results.describe_inputs(node, interpreter_,
                                 [&](Slot slot) { return std::string(coverage_.origin_of(slot)); });
}

// A dump's weight that is not the model's shows that it is of another model, whatever the nodes make of it.
void LayerTests::start(const Node& node) {
  if (!node.in_subgraph) has_late_extents_ = rounds_ = false;
  if (!options_.selected.contains(&node) && !node.is_added) return;
  for (const Slot slot : node.inputs) {
    const std::optional<Value> given = coverage_.take_given(slot) ? interpreter_.value(slot) : std::nullopt;
    if (!given || given->info().absent) continue;
    const Comparison comparison =
        compare(given->reader(), golden_of(slot).value().reader(), options_.tolerance.or_defaults({}));
    if (comparison.match()) continue;
    for (TestedDevice& device : devices_) {
      device.results.set(
          node, CaseStatus::failed,
          fmt::format("--expect has other values for its input '{}': {}",
                      printable(runner_.model().values[slot].name, 200), comparison_text(comparison)));
    }
  }
}

// A golden is of the file's nodes, so a group is held to their bounds. Groups may come in another order than
// those.
Comparison LayerTests::within_carried_bounds(const Node& node, Slot slot, const Value& actual,
                                             bool has_dumped_inputs, Goldens goldens) {
  ModelRunner& runner = options_.fused != nullptr ? options_.fused->original_runner() : runner_;
  if (makers_.empty()) makers_ = makers_in(runner.model());
  const Node& maker = options_.fused != nullptr ? *makers_[slot] : node;
  if (!carried_ || &maker < last_carried_) carried_.emplace(runner, start_, carried_goldens_);
  last_carried_ = &maker;
  return carried_->compare({maker, slot, 0, has_dumped_inputs && node.members.size() < 2, goldens},
                           actual.reader(), golden_of(slot).value().reader(), options_.tolerance);
}

Job LayerTests::job_for(const Node& node, const Call& call, const NodeOutputs& goldens) {
  Job job = job_of(call, options_.tolerance);
  for (const std::optional<Value>& golden : goldens)
    job.goldens.push_back(golden ? std::optional(golden->reader()) : std::nullopt);
  if (options_.goldens.empty() || (!coverage_.may_differ_in_inputs(node, call) && node.members.size() < 2))
    return job;
  job.within_carried_bounds = [this, &node, &call, all = job.goldens](int output, const Value& actual) {
    const Slot slot = node.outputs[output];
    const Value as_dumped = output == 0 && call.node_shape ? actual.reshaped(*call.node_shape) : actual;
    return within_carried_bounds(node, slot, as_dumped, coverage_.has_all_inputs(node), all);
  };
  return job;
}

void LayerTests::test_on(TestedDevice& device, const Node& node, const Call& call, Job& job) {
  const Stopwatch watch;
  std::vector<Value> actual;
  bool is_wrong = false;
  try {
    const CallOutcome outcome = runner_.calls_on(device.target).run(call, {.guard_outputs = true});
    device.results.add(node, outcome);
    actual = outcome.outputs;
    const bool is_reference = outcome.place != Place::device || device.target.device == nullptr;
    const Compare with = is_reference ? Compare::golden : Compare::golden_else_reference;
    const Findings found = job.check(outcome, options_.min_snr ? Compare::nothing : with);
    for (int i = 0; options_.min_snr && i < std::ssize(actual); ++i) {
      if (is_reference && job.golden(i) == nullptr) continue;
      const TensorReader expected = job.golden(i) != nullptr ? *job.golden(i) : job.reference().answer(i);
      is_wrong =
          device.results.judge_snr(node, i, {actual[i].info(), expected.info()},
                                   closeness_in_meaning(actual[i].reader(), expected), *options_.min_snr) ||
          is_wrong;
    }
    for (const auto& [kind, output, comparison] : found.comparisons)
      is_wrong =
          device.results.judge(node, output, comparison, job.closeness(output, actual[output])) || is_wrong;
    // Without a dump, the reference has only to run.
    for (int i = 0; is_reference && options_.goldens.empty() && i < std::ssize(actual); ++i)
      device.results.judge(node, i, {}, closeness_of(actual[i].reader(), actual[i].reader()));
    if (found.has_only_nans) device.results.set(node, CaseStatus::inconclusive, std::string(doubt_of_nans));
  } catch (const Error& error) {
    if (error.code() == ExitCode::bad_input) throw;
    is_wrong = device.results.set(node, status_for(error.code()), error.what()) &&
               error.code() != ExitCode::unsupported;
  }
  CaseResult& result = device.results.of(node);
  if (is_wrong) explain(device, node);
  if (is_wrong && options_.failures != nullptr)
    save_failure(*options_.failures, result, call, options_.tolerance, actual, expected_of(job, true));
  result.seconds += watch.seconds();
}

// A case is held to one node's bounds. So a golden that passed only by those of the nodes before it gives way
// to the reference's answer; one that failed is kept, and fails there too.
void LayerTests::save_case(const Node& node, const Call& call, Job& job) {
  if (node.kind != Node::Kind::operation || !saved_.insert(&node).second) return;
  const bool has_passed = std::ranges::any_of(
      devices_, [&](TestedDevice& device) { return device.results.of(node).status == CaseStatus::passed; });
  const bool is_carried = has_passed && coverage_.may_differ_in_inputs(node, call);
  options_.saved_cases->add(node.name, call, options_.tolerance, expected_of(job, !is_carried));
}

std::vector<Value> LayerTests::compute(const Node& node, const Call& call) {
  require_valid_values(call.operation, call.inputs);
  rounds_ = rounds_ || may_round(call) || call.draws || OpenChoices::of(call.operation, call.inputs);
  has_late_extents_ = has_late_extents_ || call.operation.has_late_extents;
  const NodeOutputs goldens = goldens_for(node, call);
  const bool has_all = std::ranges::equal(
      goldens, call.operation.outputs,
      [](const auto& golden, const TensorInfo& info) { return golden && golden->info() == info; });
  if (!options_.selected.contains(&node))
    return has_all ? leading_values(goldens) : compute_on_host(runner_.host(), call);

  Job job = job_for(node, call, goldens);
  for (TestedDevice& device : devices_) test_on(device, node, call, job);
  if (options_.saved_cases != nullptr) save_case(node, call, job);
  if (call.on_host) return compute_on_host(runner_.host(), call);
  return has_all ? leading_values(goldens) : expected_of(job, false);
}

void LayerTests::fail(const Node& node, const Error& error) {
  // A disk that is full, say, is no verdict on a node.
  if (error.code() == ExitCode::system_failure) throw naming_node(error, node);
  met_bad_input_ = met_bad_input_ || error.code() == ExitCode::bad_input;
  // One that is not selected still shows, if nodes after it must go without its outputs.
  const bool is_dumped =
      std::ranges::all_of(node.outputs, [&](Slot slot) { return slot == no_slot || golden_of(slot); });
  if (!options_.selected.contains(&node) && is_dumped) return;
  for (TestedDevice& device : devices_) {
    device.results.set(node, status_for(error.code()), error.what());
    if (error.code() != ExitCode::unsupported) explain(device, node);
  }
}

// An If, a Loop or a Scan, whose subgraph's values are not among the goldens.
void LayerTests::judge_whole(const Node& node, const NodeOutputs& outputs) {
  std::vector<std::pair<int, Comparison>> compared;
  for (int i = 0; i < std::ssize(outputs); ++i) {
    const std::optional<Value>& golden = golden_of(node.outputs[i]);
    if (!golden || !outputs[i] || outputs[i]->info().absent) continue;
    if (options_.min_snr) {
      const Closeness closeness = closeness_in_meaning(outputs[i]->reader(), golden->reader());
      for (TestedDevice& device : devices_) {
        if (device.results.judge_snr(node, i, {outputs[i]->info(), golden->info()}, closeness,
                                     *options_.min_snr))
          explain(device, node);
      }
      continue;
    }
    compared.emplace_back(i, within_carried_bounds(node, node.outputs[i], *outputs[i], false));
  }
  const auto is_drawn = [](const auto& one) { return one.second.doubt == doubt_of_draws; };
  if (!std::ranges::all_of(compared, is_drawn)) std::erase_if(compared, is_drawn);
  for (const auto& [i, comparison] : compared) {
    const Closeness closeness = closeness_of(outputs[i]->reader(), golden_of(node.outputs[i])->reader());
    for (TestedDevice& device : devices_) {
      if (device.results.judge(node, i, comparison, closeness)) explain(device, node);
    }
  }
}

void LayerTests::conclude(TestedDevice& device, const Node& node, bool has_run, bool has_golden) {
  CaseResult& result = device.results.of(node);
  if (!has_run)
    device.results.set(node, CaseStatus::unsupported, "not run: an earlier node gave no value for an input");
  if (has_golden || options_.goldens.empty() || device.target.device != nullptr) return;
  const bool is_checked = coverage_.feeds_a_golden(node);
  if (device.results.set(node, CaseStatus::inconclusive,
                         is_checked
                             ? "--expect has no value for it, so it was checked only through a later node"
                             : "--expect has no value for it, or for any node that depends on it"))
    result.checked_later = is_checked;
}

void LayerTests::finish(const Node& node, NodeOutputs& outputs) {
  const bool is_selected = options_.selected.contains(&node);
  if (is_selected && node.kind != Node::Kind::operation) judge_whole(node, outputs);
  bool has_run = outputs.empty();
  bool has_golden = false;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    has_run = has_run || outputs[i];
    const Slot slot = node.outputs[i];
    const std::optional<Value>& golden = golden_of(slot);
    has_golden = has_golden || golden;
    const bool is_made = node.kind != Node::Kind::constant;
    if (golden &&
        (!outputs[i] || (is_made && can_replace(golden->info(), outputs[i]->info(), has_late_extents_)))) {
      outputs[i] = golden;
      coverage_.note_replaced(slot, golden->info());
    } else if (!options_.goldens.empty() && !node.in_subgraph && slot != no_slot) {
      coverage_.note_computed(slot, node, rounds_);
    }
  }
  open_goldens_.clear();
  if (fusion_) fusion_->add(node, outputs, is_selected);
  if (!node.in_subgraph) --left_;
  if (!is_selected) return;
  if (has_golden) ++nodes_with_goldens_;
  for (TestedDevice& device : devices_) conclude(device, node, has_run, has_golden);
}

}  // namespace tensorop

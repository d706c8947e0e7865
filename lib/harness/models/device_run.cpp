#include "harness/models/device_run.hpp"

#include <nlohmann/json.hpp>
#include <utility>

#include "harness/compare/only_nans.hpp"
#include "ops/registry.hpp"

namespace tensorop {

DeviceRun::DeviceRun(ModelRunner& runner, Interpreter& interpreter)
    : runner_(runner),
      interpreter_(interpreter),
      calls_(runner.calls_on(runner.targets().front())),
      results_(runner.model(), runner.targets().front().info) {}

void DeviceRun::verify(const StatedTolerance& tolerance, const Interpreter& start) {
  verify_ = tolerance;
  whole_.emplace(runner_, start);
}

std::vector<Closeness> DeviceRun::judge_outputs(std::optional<double> least_snr) {
  for (const auto& [group, status, message] :
       fusion_ ? fusion_->judge(verify_.value()) : std::vector<FusionCheck::Verdict>())
    results_.set(*group, status, message);
  return whole_ ? whole_->judge(interpreter_, least_snr, results_) : std::vector<Closeness>();
}

std::vector<Value> DeviceRun::run_and_check(const Node& node, const Call& call) {
  const CallOutcome outcome = calls_.run(call, {.guard_outputs = verify_.has_value(), .timed = false});
  results_.add(node, outcome);
  if (!verify_ || outcome.place != Place::device) return outcome.outputs;
  Job job = job_of(call, *verify_);
  const Findings found = job.check(outcome);
  for (const auto& [kind, output, comparison] : found.comparisons) {
    if (results_.judge(node, output, comparison, job.closeness(output, outcome.outputs[output])))
      results_.describe_inputs(node, interpreter_);
  }
  if (found.has_only_nans) results_.set(node, CaseStatus::inconclusive, std::string(doubt_of_nans));
  return outcome.outputs;
}

Value DeviceRun::cast(const Value& value, DType from, DType to) {
  if (value.info().dtype != from || from == to) return value;
  static const OperatorSchema& schema = find_operator("cast");
  return calls_.run(make_call(schema, {{"to", name_of(to)}}, std::vector<ModelValue>{{value}}))
      .outputs.front();
}

// Values stay f32 between nodes, which holds each of the narrow type's exactly. So the graph's types, and the
// nodes that need f32, are as they were.
std::vector<Value> DeviceRun::run_narrow(const Node& node, const Call& call, Operation operation) {
  const DType type = runner_.options().narrow.value();
  Call narrow = call;
  narrow.operation = std::move(operation);
  for (Value& input : narrow.inputs) input = cast(input, DType::f32, type);
  std::vector<Value> outputs = run_and_check(node, narrow);
  for (std::size_t i = 0; i < outputs.size(); ++i)
    outputs[i] = cast(outputs[i], type, call.operation.outputs[i].dtype);

  const auto [place, is_new] = loss_places_.try_emplace(&node, losses_.size());
  if (is_new) losses_.push_back({&node});
  if (!verify_) return outputs;
  const std::vector<Value> wide = compute_on_host(runner_.host(), call);
  for (std::size_t i = 0; i < outputs.size(); ++i)
    losses_[place->second].closeness += closeness_of(outputs[i].reader(), wide[i].reader());
  return outputs;
}

std::vector<Value> DeviceRun::compute(const Node& node, const Call& call) {
  if (on_call) on_call(node, call);
  std::optional<Operation> narrow = runner_.narrowed(node, call);
  return narrow ? run_narrow(node, call, std::move(*narrow)) : run_and_check(node, call);
}

void DeviceRun::finish(const Node& node, NodeOutputs& outputs) {
  results_.of(node);
  if (whole_ && !node.in_subgraph) whole_->add(node, outputs);
  if (fusion_) fusion_->add(node, outputs);
  if (!node.in_subgraph) {
    for (const auto& [slot, value] : std::exchange(inner_values_, {})) on_inner_value(node, slot, value);
  }
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (node.outputs[i] == no_slot) continue;
    if (node.in_subgraph && on_inner_value)
      inner_values_.insert_or_assign(node.outputs[i], outputs[i].value());
    if (!node.in_subgraph && on_value) on_value(node.outputs[i], outputs[i].value());
  }
}

// A branch that an earlier round took has no values in this one.
void DeviceRun::start(const Node& node) {
  if (inner_values_.empty()) return;
  for (const auto& [name, graph] : node.graphs) {
    for (const Node* inner : all_nodes(*graph)) {
      for (const Slot slot : inner->outputs) inner_values_.erase(slot);
    }
  }
}

}  // namespace tensorop

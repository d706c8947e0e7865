#include "harness/models/chain_bounds.hpp"

#include <nlohmann/json.hpp>

#include "harness/compare/overall_error.hpp"
#include "harness/models/carried_bounds.hpp"
#include "ops/registry.hpp"

namespace tensorop {
namespace {

// An overall error below this share of the least fault may be only rounding. The share is small, so that a
// real fault still fails, and does not become a doubt.
constexpr double rounding_share_of_fault = 1.0 / 20;

// A float golden that is near as a whole may differ only by what the earlier steps rounded.
Comparison without_room(Job& job, int output, const Value& actual) {
  Comparison comparison = job.reference().against_golden(output, actual, *job.golden(output), job.goldens);
  const DType type = actual.info().dtype;
  if (comparison.comparable() && is_float(type) &&
      job.closeness(output, actual).snr_db() >
          -20 * std::log10(least_fault(type) * rounding_share_of_fault)) {
    comparison.doubt =
        "it misses the last step's own bounds, and there is no room to work out what the earlier steps may "
        "have rounded; raise --max-memory, or state --atol";
  }
  return comparison;
}

}  // namespace

Slot ChainBounds::add_value(const std::string& name) {
  model_.values.push_back({name});
  return static_cast<Slot>(model_.values.size() - 1);
}

void ChainBounds::add(const ChainStep& step, Job& job) {
  const Operation& operation = job.operation();
  // The runs hold their tensors whole. And a chain's random numbers are tensorop's own, so they excuse
  // nothing.
  const auto is_large = [&](const TensorInfo& info) {
    return info.bytes() > host_.info.max_memory / (4 * most_runs);
  };
  applies_ = applies_ && (step.index > 0 || !step.is_last) && !job.options().stated.any() &&
             !operation.params->contains("seed");
  fits_ = fits_ && std::ranges::none_of(operation.inputs, is_large) &&
          std::ranges::none_of(operation.outputs, is_large);
  if (applies_ && !fits_ && step.is_last)
    job.within_carried_bounds = std::bind_front(without_room, std::ref(job));
  if (!applies_ || !fits_) return;

  Node node{.name = fmt::format("step {}", step.index + 1),
            .schema = &find_operator(operation.name),
            .prepared = std::make_shared<const Call>(Call{operation, step.request.given_params})};
  // The checks look here for whether a top_k is sorted.
  for (const auto& item : step.request.given_params->items())
    node.attributes[item.key()] = std::make_shared<const Json>(item.value());
  for (int i = 0; i < std::ssize(job.inputs()); ++i) {
    if (i < step.first_named()) {
      node.inputs.push_back(model_.graph.nodes.back().outputs.front());
      continue;
    }
    node.inputs.push_back(add_value(step.request.sources[i].name));
    inputs_.emplace_back(node.inputs.back(), job.inputs()[i]);
  }
  while (node.outputs.size() < operation.outputs.size()) node.outputs.push_back(add_value(node.name));
  if (step.index > 0) node.last_uses = model_.graph.nodes.back().outputs;
  model_.graph.nodes.push_back(std::move(node));
  if (!step.is_last) return;
  job.within_carried_bounds = [this, &job](int output, const Value& actual) {
    return compare(output, actual, job.goldens);
  };
}

Comparison ChainBounds::compare(int output, const Value& actual, Goldens goldens) {
  ModelRunner runner(model_, {host_}, host_, {});
  Interpreter start(model_, runner.spool(), 0);
  for (const auto& [slot, value] : inputs_) start.set_input(slot, {value});
  const NamedSources no_dump;
  const Node& last = model_.graph.nodes.back();
  return CarriedBounds(runner, start, no_dump)
      .compare({last, last.outputs[output], 0, false, goldens}, actual.reader(), goldens[output].value(), {});
}

}  // namespace tensorop

#include "runtime/planning.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "runtime/job.hpp"
#include "tensor/error.hpp"
#include "tensor/text.hpp"

namespace tensorop {
namespace {

// A choice for each step.
using Candidate = std::vector<Choice>;

std::string text_of(const Candidate& candidate) {
  std::vector<std::string> texts;
  for (const Choice& choice : candidate) texts.push_back(choice.text());
  return fmt::format("{}", fmt::join(texts, "; "));
}

// The defaults, and then each step varied on its own.
std::vector<Candidate> candidates_for(const Lowering& lowering, const Limits& limits) {
  std::vector<std::vector<Choice>> choices;
  Candidate defaults;
  for (const Step& step : lowering.steps) {
    defaults.push_back(choices.emplace_back(choices_for(step.problem, limits)).front());
  }
  std::vector<Candidate> candidates{defaults};
  for (std::size_t step = 0; step < choices.size(); ++step) {
    for (const Choice& choice : std::span(choices[step]).subspan(1))
      candidates.emplace_back(defaults)[step] = choice;
  }
  return candidates;
}

void require_memory(const Operation& operation, const Plan& plan, const Limits& limits) {
  std::vector<std::int64_t> sizes;
  for (const TensorInfo& input : operation.inputs) sizes.push_back(input.bytes());
  for (const TensorInfo& output : operation.outputs) sizes.push_back(output.bytes());
  for (const Scratch& scratch : plan.scratch) sizes.push_back(scratch.bytes);
  std::int64_t total = 0;
  for (const std::int64_t size : sizes) {
    if (size > limits.max_buffer_bytes / 16 * 16) {
      throw unsupported("it needs a buffer of {}, and the limit is {}", format_bytes(size),
                        format_bytes(limits.max_buffer_bytes));
    }
    total += size;
  }
  if (limits.memory_bytes > 0 && total > limits.memory_bytes) {
    throw unsupported("it needs {} of memory, and there is {}", format_bytes(total),
                      format_bytes(limits.memory_bytes));
  }
}

template <typename Work>
auto naming_device(const DeviceInfo& device, const Operation& operation, const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    throw Error(error.code(), fmt::format("{} ({}) cannot run this {}: {}", device.id, device.name,
                                          operation.name, error.what()));
  }
}

}  // namespace

Lowering lower(const Operation& operation, std::span<const Tensor> inputs) {
  Lowering lowering = operation.lower(inputs);
  std::erase_if(lowering.steps, [&](const Step& step) {
    const auto* paste = std::get_if<PasteProblem>(&step.problem);
    return operation.outputs[step.writes[0]].elements() == 0 ||
           (paste != nullptr && product(paste->source) == 0);
  });
  return lowering;
}

TunedPlan make_plan(const DeviceInfo& device, const Operation& operation, const Lowering& lowering,
                    const std::string& tuning) {
  return naming_device(device, operation, [&] {
    const std::vector<Candidate> candidates = candidates_for(lowering, device.limits);
    const auto named = tuning.empty() ? candidates.end() : std::ranges::find(candidates, tuning, text_of);
    const Candidate& chosen = named == candidates.end() ? candidates.front() : *named;
    TunedPlan tuned{.tuning = text_of(chosen)};
    for (std::size_t step = 0; step < chosen.size(); ++step) {
      add_step(lowering.steps[step], chosen[step], device.limits, tuned.plan);
    }
    require_memory(operation, tuned.plan, device.limits);
    for (const Launch& launch : tuned.plan.launches) {
      if (std::ranges::count(tuned.kernels, launch.kernel.name) == 0)
        tuned.kernels.push_back(launch.kernel.name);
    }
    return tuned;
  });
}

std::vector<std::string> planned_kernels(const DeviceInfo& device, const Operation& operation,
                                         std::span<const Tensor> inputs, const std::string& tuning) {
  if (device.backend == Backend::ref) return {"reference"};
  return make_plan(device, operation, lower(operation, inputs), tuning).kernels;
}

std::vector<std::string> tuning_candidates(const DeviceInfo& device, const Operation& operation,
                                           std::span<const Tensor> inputs) {
  if (device.backend == Backend::ref) return {};
  const Lowering lowering = lower(operation, inputs);
  if (lowering.steps.empty()) return {};
  std::vector<std::string> texts;
  for (const Candidate& candidate :
       naming_device(device, operation, [&] { return candidates_for(lowering, device.limits); })) {
    texts.push_back(text_of(candidate));
  }
  return texts;
}

}  // namespace tensorop

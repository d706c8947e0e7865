#include "runtime/planning.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "runtime/memory.hpp"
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

}  // namespace

Lowering lower(const Operation& operation, std::span<const Tensor> inputs) {
  Lowering lowering = operation.lower(inputs);
  std::erase_if(lowering.steps, [&](const Step& step) {
    return step.writes[0].kind == ValueId::Kind::output &&
           operation.outputs[step.writes[0].index].elements() == 0;
  });
  return lowering;
}

std::vector<Choice> choose(const Lowering& lowering, const Limits& limits, const std::string& tuning) {
  const std::vector<Candidate> candidates = candidates_for(lowering, limits);
  const auto named = tuning.empty() ? candidates.end() : std::ranges::find(candidates, tuning, text_of);
  return named == candidates.end() ? candidates.front() : *named;
}

void require_memory(const DeviceInfo& device, std::vector<std::int64_t> sizes, const Plan& plan,
                    std::int64_t host_bytes) {
  const Limits& limits = device.limits;
  for (const Temporary& scratch : plan.temporaries) {
    sizes.push_back(scratch.bytes);
    host_bytes += std::ssize(scratch.contents);
  }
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
  if (total + host_bytes > MemoryShares(device.max_memory).window) {
    throw unsupported("it needs {} at once, and --max-memory {} leaves {} for that",
                      format_bytes(total + host_bytes), format_bytes(device.max_memory),
                      format_bytes(MemoryShares(device.max_memory).window));
  }
}

void add_kernel_names(const Plan& plan, std::vector<std::string>& names) {
  for (const Launch& launch : plan.launches) {
    if (std::ranges::count(names, launch.kernel.name) == 0) names.push_back(launch.kernel.name);
  }
}

Error naming_device(const Error& error, const DeviceInfo& device, const Operation& operation) {
  return {error.code(), fmt::format("{} ({}) cannot run this {}: {}", device.id, device.name, operation.name,
                                    error.what())};
}

TunedPlan make_plan(const DeviceInfo& device, const Operation& operation, const Lowering& lowering,
                    const std::string& tuning) try {
  const Candidate chosen = choose(lowering, device.limits, tuning);
  TunedPlan tuned{.tuning = text_of(chosen)};
  for (std::size_t step = 0; step < chosen.size(); ++step) {
    add_step(lowering.steps[step], chosen[step], device.limits, tuned.plan);
  }
  std::vector<std::int64_t> sizes;
  for (const TensorInfo& input : operation.inputs) sizes.push_back(input.bytes());
  for (const TensorInfo& output : operation.outputs) sizes.push_back(output.bytes());
  require_memory(device, sizes, tuned.plan);
  return tuned;
} catch (const Error& error) {
  throw naming_device(error, device, operation);
}

std::vector<std::string> candidate_names(const Lowering& lowering, const Limits& limits) {
  std::vector<std::string> names;
  for (const Candidate& candidate : candidates_for(lowering, limits)) names.push_back(text_of(candidate));
  return names;
}

}  // namespace tensorop

#include "runtime/schedule.hpp"

#include <algorithm>

#include "families/copy/problem.hpp"
#include "plan/if_supported.hpp"
#include "plan/shard_choice.hpp"
#include "runtime/memory.hpp"

namespace tensorop {
namespace {

Stage uncut_stage(const Operation& operation, Lowering lowering) {
  Shard shard{std::move(lowering)};
  for (int i = 0; i < std::ssize(operation.inputs); ++i)
    shard.reads.push_back({{ValueId::Kind::input, i}, {0, operation.inputs[i].bytes()}});
  for (int i = 0; i < std::ssize(operation.outputs); ++i)
    shard.writes.push_back({{ValueId::Kind::output, i}, {0, operation.outputs[i].bytes()}});
  return {.tiling = {.shard = [shard = std::move(shard)](const Tile&) { return shard; }}};
}

// The copies come first, so the choices of the steps after them no longer apply.
Lowering presets_as_steps(Lowering lowering, const Operation& operation) {
  for (const Preset& preset : std::exchange(lowering.presets, {})) {
    const TensorInfo& input = operation.inputs[preset.input];
    if (input.elements() == 0) continue;
    lowering.steps.insert(lowering.steps.begin(), {PasteProblem{size_of(input.dtype), input.shape,
                                                                input.shape, Shape(input.shape.size())},
                                                   {ValueId::input(preset.input)},
                                                   {ValueId::output(preset.output)}});
  }
  return lowering;
}

std::int64_t bytes_held(const Operation& operation) {
  std::int64_t bytes = 0;
  for (const TensorInfo& input : operation.inputs) bytes += input.bytes();
  for (const TensorInfo& output : operation.outputs) bytes += output.bytes();
  return bytes;
}

}  // namespace

Schedule::Schedule(DeviceInfo device, const Operation& operation, std::span<const Tensor> inputs,
                   const std::string& tuning, Cut when)
    : device_(std::move(device)) {
  Lowering lowering = lower(operation, inputs);
  uncut_choices_ =
      if_supported([&] { return choose(lowering, device_.limits, tuning); }).value_or(std::vector<Choice>());
  if (when == Cut::if_needed || !cut_to_overlap(operation, lowering)) {
    whole_ = if_supported([&] { return make_plan(device_, operation, lowering, tuning); });
    if (whole_) {
      add_kernel_names(whole_->plan, kernels_);
      sharding_.stages.push_back(uncut_stage(operation, std::move(lowering)));
      return;
    }
    try {
      sharding_ = shard_steps(presets_as_steps(lowering, operation), fit_check());
    } catch (const Error& error) {
      throw naming_device(error, device_, operation);
    }
  }
  for (const Stage& stage : sharding_.stages) add_kernel_names(plan(stage.sample(), stage.step), kernels_);
}

bool Schedule::cut_to_overlap(const Operation& operation, const Lowering& lowering) {
  // On a processor, buffers that are used again stay in its cache and need no new pages.
  const std::int64_t window = (device_.gpu() ? 128 : 32) << 20;
  constexpr std::int64_t least_worth_sharding = 256 << 20;
  constexpr double most_added_traffic = 1.25;
  const std::int64_t bytes = bytes_held(operation);
  const std::int64_t limit = device_.max_memory;
  if (bytes < least_worth_sharding || !lowering.presets.empty() || MemoryShares(limit).window <= window)
    return false;

  device_.max_memory = 2 * window;
  std::optional<Sharding> sharding =
      if_supported([&] { return shard_steps(presets_as_steps(lowering, operation), fit_check()); });
  device_.max_memory = limit;
  if (!sharding || !sharding->temporaries.empty()) return false;
  double cost = 0;
  for (const Stage& stage : sharding->stages) cost += stage.cost;
  if (cost > most_added_traffic * static_cast<double>(bytes)) return false;
  sharding_ = std::move(*sharding);
  return true;
}

std::int64_t Schedule::tiles() const {
  std::int64_t count = 0;
  for (const Stage& stage : sharding_.stages) count += stage.tiles();
  return count;
}

Plan Schedule::plan(const Shard& shard, std::size_t step) const {
  if (whole_) return whole_->plan;
  Plan plan;
  const Choice* unsharded = step < uncut_choices_.size() ? &uncut_choices_[step] : nullptr;
  for (const Step& part : shard.work.steps)
    add_step(part, shard_choice(part.problem, device_.limits, unsharded), device_.limits, plan);
  std::vector<std::int64_t> sizes;
  for (const Region& region : shard.reads) sizes.push_back(region.box.bytes());
  for (const Region& region : shard.writes) sizes.push_back(region.box.bytes());
  try {
    require_memory(device_, sizes, plan, shard.host_bytes);
  } catch (const Error& error) {
    throw unsupported("even in its smallest windows {}", error.what());
  }
  return plan;
}

FitCheck Schedule::fit_check() const {
  return [this](const Shard& shard, std::size_t step) { static_cast<void>(plan(shard, step)); };
}

}  // namespace tensorop

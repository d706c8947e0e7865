#include "runtime/schedule.hpp"

#include <algorithm>
#include <numeric>

#include "families/copy/problem.hpp"
#include "plan/if_supported.hpp"
#include "plan/shard_choice.hpp"
#include "plan/slices.hpp"
#include "runtime/compiled_plan.hpp"
#include "runtime/memory.hpp"
#include "tensor/text.hpp"

namespace tensorop {
namespace {

Lowering needed_steps(const Operation& operation) {
  Lowering lowering = operation.lower();
  std::erase_if(lowering.steps, [&](const Step& step) {
    const ValueId first = step.writes.front();
    const bool is_output = first.kind == ValueId::Kind::output;
    return (is_output ? operation.outputs : lowering.temporaries)[first.index].elements() == 0;
  });
  std::erase_if(lowering.presets,
                [&](const Preset& preset) { return operation.inputs[preset.input].elements() == 0; });
  return lowering;
}

std::vector<std::int64_t> sizes_of(const std::vector<TensorInfo>& tensors) {
  std::vector<std::int64_t> sizes;
  for (const TensorInfo& tensor : tensors) sizes.push_back(tensor.bytes());
  return sizes;
}

std::vector<std::int64_t> sizes_of(const std::vector<Region>& regions) {
  std::vector<std::int64_t> sizes;
  for (const Region& region : regions) sizes.push_back(region.box.bytes());
  return sizes;
}

std::vector<std::int64_t> tensor_sizes(const Operation& operation) {
  std::vector<std::int64_t> sizes = sizes_of(operation.inputs);
  for (const TensorInfo& output : operation.outputs) sizes.push_back(output.bytes());
  return sizes;
}

Plan plan_with_temporaries(const Lowering& lowering) {
  Plan plan;
  for (const TensorInfo& temporary : lowering.temporaries) plan.add_temporary({temporary.bytes()});
  return plan;
}

// Throws `unsupported` unless the device takes tensors of these sizes and the plan's own buffers at once.
void require_memory(const DeviceInfo& device, std::vector<std::int64_t> sizes, const Plan& plan,
                    std::int64_t host_bytes = 0) {
  const Features& features = device.features;
  for (const Temporary& temporary : plan.temporaries) {
    sizes.push_back(temporary.bytes);
    host_bytes += std::ssize(temporary.contents);
  }
  std::int64_t total = 0;
  for (const std::int64_t size : sizes) {
    if (size > features.max_buffer_bytes / vector_bytes * vector_bytes) {
      throw unsupported("it needs a buffer of {}, and the limit is {}", format_bytes(size),
                        format_bytes(features.max_buffer_bytes));
    }
    total += size;
  }
  if (features.memory_bytes > 0 && total > features.memory_bytes) {
    throw unsupported("it needs {} of memory, and there is {}", format_bytes(total),
                      format_bytes(features.memory_bytes));
  }
  if (const std::int64_t share = MemoryShares(device.max_memory).device; total + host_bytes > share) {
    throw unsupported("it needs {} at once, and --max-memory {} leaves {} for that",
                      format_bytes(total + host_bytes), format_bytes(device.max_memory), format_bytes(share));
  }
}

}  // namespace

Schedule::Schedule(DeviceInfo device, const Operation& operation, const ScheduleOptions& options)
    : device_(std::move(device)),
      excluded_(options.excluded),
      lowering_(needed_steps(operation)),
      flops_(operation.flops) {
  std::optional<Error> not_whole;
  try {
    choose(options.candidate);
    if (!options.overlap || operation.lower_apart || !shard_to_overlap(operation)) plan_whole(operation);
  } catch (const Error& error) {
    if (error.code() != ExitCode::unsupported) throw;
    not_whole = error;
  }
  if (whole_) {
    add_kernel_names(*whole_, kernels_);
    return;
  }
  if (operation.lower_apart) {
    Operation apart = operation;
    apart.lower = std::exchange(apart.lower_apart, nullptr);
    *this = Schedule(device_, apart, options);
    return;
  }
  try {
    if (not_whole) shard(operation);
  } catch (const NoSharding&) {
    throw naming_device(*not_whole, device_, operation);
  } catch (const Error& error) {
    throw naming_device(error, device_, operation);
  }
  tiles_ = 0;
  for (const Stage& stage : sharding_.stages) {
    tiles_ += stage.tiles();
    add_kernel_names(plan(stage.sample(), stage.step), kernels_);
  }
}

void Schedule::choose(const std::string& candidate) {
  const Candidates candidates(lowering_.steps, device_.features, excluded_);
  const std::optional<Candidate> found = candidates.find(candidate);
  found_candidate_ = found.has_value();
  choices_ = found ? *found : candidates.default_candidate();
}

void Schedule::plan_whole(const Operation& operation) {
  Plan plan = plan_with_temporaries(lowering_);
  for (std::size_t step = 0; step < choices_.size(); ++step)
    add_step(lowering_.steps[step], choices_[step], device_.features, plan);
  require_memory(device_, tensor_sizes(operation), plan);
  slice_launches(plan, {operation.flops, sizes_of(operation.inputs), sizes_of(operation.outputs)},
                 device_.features.dispatch_work);
  mark_constant_launches(plan, operation.constant_inputs);
  whole_ = std::move(plan);
}

void Schedule::shard(const Operation& operation) {
  Lowering copying = lowering_;
  preset_steps_ = copying.presets.size();
  for (const Preset& preset : std::exchange(copying.presets, {})) {
    const PasteProblem all = paste_of_whole(operation.inputs[preset.input]);
    copying.steps.insert(copying.steps.begin(),
                         {all, {ValueId::input(preset.input)}, {ValueId::output(preset.output)}});
  }
  sharding_ = shard_steps(copying, fit_check());
}

bool Schedule::shard_to_overlap(const Operation& operation) {
  // On a processor, buffers that are used again stay in its cache and need no new pages.
  const std::int64_t shard_bytes = (device_.gpu() ? 128 : 32) << 20;
  constexpr std::int64_t least_worth_sharding = 256 << 20;
  constexpr double most_added_traffic = 1.25;
  const std::vector<std::int64_t> sizes = tensor_sizes(operation);
  const std::int64_t bytes = std::accumulate(sizes.begin(), sizes.end(), std::int64_t{0});
  const std::int64_t limit = device_.max_memory;
  if (bytes < least_worth_sharding || !lowering_.presets.empty() || MemoryShares(limit).device <= shard_bytes)
    return false;

  device_.max_memory = 2 * shard_bytes;
  std::optional<Sharding> sharding = if_supported([&] { return shard_steps(lowering_, fit_check()); });
  device_.max_memory = limit;
  if (!sharding || !sharding->temporaries.empty()) return false;
  double cost = 0;
  for (const Stage& stage : sharding->stages) cost += stage.cost;
  if (cost > most_added_traffic * static_cast<double>(bytes)) return false;
  sharding_ = std::move(*sharding);
  return true;
}

Plan Schedule::plan(const Shard& shard, std::size_t step) const {
  Plan plan = plan_with_temporaries(shard.work);
  const bool has_choice = step >= preset_steps_ && !choices_.empty();
  const Choice* unsharded = has_choice ? &choices_[step - preset_steps_] : nullptr;
  for (const Step& part : shard.work.steps)
    add_step(part, shard_choice(choices_for(part.problem, device_.features, excluded_), unsharded),
             device_.features, plan);
  std::vector<std::int64_t> sizes = sizes_of(shard.reads);
  for (const Region& region : shard.writes) sizes.push_back(region.box.bytes());
  try {
    require_memory(device_, sizes, plan, shard.host_bytes);
  } catch (const Error& error) {
    throw unsupported("even in its smallest shards {}", error.what());
  }
  return plan;
}

Plan Schedule::sliced_plan(const Shard& shard, const Stage& stage) const {
  Plan whole = plan(shard, stage.step);
  // Tiles at the edges are smaller, so the others have more than an even share.
  const double tiles = std::max(static_cast<double>(product(stage.tiling.space)) /
                                    static_cast<double>(std::max<std::int64_t>(product(stage.grid), 1)),
                                1.0);
  const auto flops = static_cast<std::int64_t>(std::min(static_cast<double>(flops_) / tiles, 0x1p62));
  slice_launches(whole, {flops, sizes_of(shard.reads), sizes_of(shard.writes)},
                 device_.features.dispatch_work);
  return whole;
}

FitCheck Schedule::fit_check() const {
  return [this](const Shard& shard, std::size_t step) { static_cast<void>(plan(shard, step)); };
}

std::vector<std::string> planned_kernels(const DeviceInfo& device, const Operation& operation,
                                         const std::string& candidate) {
  if (device.api == Api::ref) return {"reference"};
  return Schedule(device, operation, {candidate}).kernels();
}

std::vector<std::string> tuning_candidates(const DeviceInfo& device, const Operation& operation) {
  if (device.api == Api::ref) return {};
  const Schedule schedule(device, operation);
  if (!schedule.whole() || schedule.lowering().steps.empty()) return {};
  return Candidates(schedule.lowering().steps, device.features).names();
}

Error naming_device(const Error& error, const DeviceInfo& device, const Operation& operation) {
  return {error.code(), fmt::format("{} ({}) cannot run this {}: {}", device.id, device.name, operation.name,
                                    error.what())};
}

}  // namespace tensorop

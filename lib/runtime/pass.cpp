#include "runtime/pass.hpp"

#include <algorithm>

#include "families/copy/problem.hpp"
#include "runtime/preconditions.hpp"
#include "tensor/stopwatch.hpp"

namespace tensorop {

int Pass::number_of(const Value& value) {
  const auto [entry, is_new] = numbers_.try_emplace(value.identity(), static_cast<int>(values_.size()));
  if (is_new) values_.push_back({value.info(), true, value});
  return entry->second;
}

void Pass::add_input(const Value& input) {
  values_[number_of(input)].constant = false;
}

void Pass::add_waits() {
  std::erase_if(watched_, [&](const auto& one) {
    if (one.second.on_host()) awaited_.push_back(one.first);
    return one.second.on_host() || one.second.identity().use_count() == 1;
  });
}

void Pass::add_call(Recorded call, std::span<const Value> inputs, std::span<const Value> outputs) {
  // Conditions, counts and extents are no larger.
  constexpr std::int64_t most_watched_bytes = 4096;
  Entry& entry =
      entries_.emplace_back(Entry{.call = std::move(call), .awaited = std::exchange(awaited_, {})});
  for (const Value& input : inputs) entry.inputs.push_back(number_of(input));
  for (const Value& output : outputs) {
    entry.outputs.push_back(number_of(output));
    values_.back() = {output.info()};
    if (!output.on_host() && output.info().bytes() <= most_watched_bytes)
      watched_.emplace_back(entry.outputs.back(), output);
  }
}

// Those that fit beside all the constants before them. The rest of the memory is left to the others.
std::vector<bool> Pass::replayed_entries() const {
  std::vector<bool> replayed;
  std::set<int> counted;
  std::int64_t lasting = 0;
  std::int64_t live = 0;
  std::int64_t peak = 0;
  for (const Entry& entry : entries_) {
    std::int64_t own = 0;
    for (const int output : entry.outputs) live += values_[output].info.bytes();
    if (entry.call.plan) {
      for (const Temporary& temporary : entry.call.plan->plan().temporaries) own += temporary.bytes;
    }
    for (const int input : entry.inputs)
      lasting += values_[input].value && counted.insert(input).second ? values_[input].info.bytes() : 0;
    peak = std::max(peak, live + own);
    replayed.push_back(entry.call.plan && !entry.call.operation.has_late_extents &&
                       lasting + peak <= device_.driver_->memory.room() / 2);
    for (const int input : std::set(entry.inputs.begin(), entry.inputs.end()))
      live -=
          !values_[input].value && last_uses_[input] + 1 == replayed.size() ? values_[input].info.bytes() : 0;
  }
  return replayed;
}

ReplayCall Pass::call_of(const Operation& operation, std::vector<int> inputs, std::vector<int> outputs) {
  const Plan plan = Schedule(device_.device(), operation).whole().value();
  return {std::make_shared<const CompiledPlan>(device_.driver_->programs, plan), std::move(inputs),
          std::move(outputs)};
}

bool Pass::is_sole_use(int input) const {
  return values_[input].value && !values_[input].constant && uses_[input] == 1 &&
         last_uses_[input] < entries_.size();
}

void Pass::prepare(Segment& segment) {
  std::vector<ReplayCall> calls;
  std::set<int> kept;
  for (const Entry& entry : std::span(entries_).subspan(segment.first, segment.end - segment.first)) {
    const Operation& operation = entry.call.operation;
    ReplayCall call{entry.call.plan, entry.inputs, entry.outputs};
    for (const Preset& preset : operation.lower().presets) {
      if (const int input = entry.inputs[preset.input]; preset.may_share && is_sole_use(input)) {
        call.shared[entry.outputs[preset.output]] = input;
        continue;
      }
      const TensorInfo& info = operation.inputs[preset.input];
      const Operation copy{.name = operation.name,
                           .inputs = {info},
                           .outputs = {operation.outputs[preset.output]},
                           .lower = [&] { return Lowering{{step_on(paste_of_whole(info), 1, 1)}}; }};
      if (info.elements() > 0)
        calls.push_back(call_of(copy, {entry.inputs[preset.input]}, {entry.outputs[preset.output]}));
    }
    calls.push_back(call);
    std::ranges::copy_if(entry.outputs, std::inserter(kept, kept.end()),
                         [&](int output) { return last_uses_[output] >= segment.end; });
    for (const Precondition& precondition : operation.preconditions) {
      const int input = entry.inputs[precondition.input];
      // Every layer of a language model asks the same of its lengths.
      const auto is_same = [&](const IndexCheck& check) {
        return check.input == input && check.precondition.valid == precondition.valid;
      };
      if (values_[input].constant || operation.inputs[precondition.input].elements() == 0 ||
          std::ranges::any_of(segment.checks, is_same))
        continue;
      const auto position = static_cast<int>(values_.size());
      values_.push_back({{DType::i32, {}}});
      calls.push_back(
          call_of(search_for(precondition, operation.inputs[precondition.input]), {input}, {position}));
      segment.checks.push_back({precondition, input, position});
      kept.insert({input, position});
    }
  }
  segment.replay.emplace(*device_.driver_, std::move(calls), values_, kept);
}

void Pass::finish(std::span<const Value> results) {
  watched_.clear();
  for (const Value& result : results) results_.emplace_back(number_of(result), result.info().shape);
  numbers_.clear();
  last_uses_.resize(values_.size());
  uses_.resize(values_.size());
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    for (const std::vector<int>* numbers :
         {&entries_[i].outputs, &entries_[i].inputs, &entries_[i].awaited}) {
      for (const int number : *numbers) last_uses_[number] = i;
    }
    for (const int input : entries_[i].inputs) ++uses_[input];
  }
  for (const auto& [number, shape] : results_) last_uses_[number] = entries_.size();

  const std::vector<bool> replayed = replayed_entries();
  for (std::size_t i = 0; i < entries_.size(); ++i) {
    if (i == 0 || !replayed[i] || !replayed[i - 1] || !entries_[i].awaited.empty())
      segments_.push_back({.first = i});
    segments_.back().end = i + 1;
    for (const int input : entries_[i].inputs) {
      if (last_uses_[input] == i && !values_[input].value) segments_.back().released.push_back(input);
    }
  }
  for (Segment& segment : segments_) {
    if (replayed[segment.first]) prepare(segment);
  }
  // The replays have what they need of the constants, some of it packed.
  if (std::ranges::count(replayed, false) == 0) {
    for (std::size_t i = 0; i < last_uses_.size(); ++i) {
      if (values_[i].constant && last_uses_[i] < entries_.size()) values_[i].value.reset();
    }
  }
  device_.release_idle_buffers();
  if (device_.driver_) device_.driver_->timer.calibrate();
}

void Pass::run_alone(const Entry& entry) {
  const Operation& operation = entry.call.operation;
  std::vector<Value> inputs;
  for (const int input : entry.inputs)
    inputs.push_back(values_[input].value.value().reshaped(operation.inputs[inputs.size()].shape));
  Executable executable =
      (entry.call.on_host ? host_ : device_)
          .prepare(operation, inputs, {.candidate = entry.call.candidate, .timed = false});
  executable.run();
  const std::vector<Value> outputs = executable.outputs();
  for (std::size_t i = 0; i < outputs.size(); ++i) values_[entry.outputs[i]].value = outputs[i];
}

void Pass::require_valid(const IndexCheck& check) const {
  const Value& input = values_[check.input].value.value();
  const auto position = static_cast<std::int64_t>(values_[check.position].value.value().read({0, 1}).bits(0));
  if (position < input.info().elements())
    throw check.precondition.refusal(position, input.read({position, 1}).bits(0));
}

KernelTime Pass::run(bool hold) {
  const Stopwatch watch;
  const auto launched = [&] { return device_.driver_ ? device_.driver_->timer.launches() : 0; };
  const std::int64_t before = launched();
  KernelTime time;
  for (Segment& segment : segments_) {
    for (const int number : entries_[segment.first].awaited)
      static_cast<void>(values_[number].value.value().reader());
    if (segment.replay) time = segment.replay->run(values_, hold && segments_.size() == 1);
    if (!segment.replay) run_alone(entries_[segment.first]);
    for (const IndexCheck& check : segment.checks) require_valid(check);
    for (const int number : segment.released) values_[number].value.reset();
  }
  launches_ = launched() - before;
  const double seconds = watch.seconds() - time.other_seconds;
  if (segments_.size() != 1 || !segments_.front().replay) return {seconds, Timer::host, seconds};
  time.host_seconds = seconds;
  return time;
}

std::vector<Value> Pass::results() const {
  std::vector<Value> all;
  for (const auto& [number, shape] : results_) all.push_back(values_[number].value.value().reshaped(shape));
  return all;
}

}  // namespace tensorop

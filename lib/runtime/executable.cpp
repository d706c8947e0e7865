#include "runtime/executable.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "plan/if_supported.hpp"
#include "runtime/host_reference.hpp"
#include "runtime/session.hpp"
#include "runtime/shard_stream.hpp"
#include "runtime/watched_shader.hpp"
#include "tensor/stopwatch.hpp"
#include "tensor/text.hpp"

namespace tensorop {

void require_candidate(const Schedule& schedule, const DeviceInfo& device, const Operation& operation,
                       const std::string& candidate) {
  if (schedule.has_wanted_candidate()) return;
  const std::vector<std::string> names = tuning_candidates(device, operation);
  const std::string others = names.empty() ? "this job launches nothing, or runs in shards"
                                           : fmt::format("the candidates are:\n{}", fmt::join(names, "\n"));
  throw unsupported("--candidate '{}' does not apply; {}", printable(candidate, 400), others);
}

Executable::Executable(Session& session, Operation operation, std::vector<Value> inputs,
                       PrepareOptions options)
    : session_(&session),
      operation_(std::move(operation)),
      inputs_(std::move(inputs)),
      options_(std::move(options)),
      device_(session.device()),
      kernels_{"reference"},
      stores_(options_.destinations) {
  stores_.resize(operation_.outputs.size());
  if (!session.driver_ && options_.forced)
    throw unsupported("--candidate does not apply to ref, which has no kernels");
  if (!session.driver_ && operation_.own_kernel)
    throw unsupported("ref cannot run {}", operation_.own_kernel->name());
  if (session.driver_) replanning([&] { plan(); });
}

Driver& Executable::driver() const {
  return session_->driver_for(operation_);
}

Schedule Executable::make_schedule() const {
  DeviceInfo device = device_;
  device.features.dispatch_work = options_.dispatch_work.value_or(device.features.dispatch_work);
  return {device, operation_, {options_.candidate, excluded_, options_.overlap}};
}

Schedule Executable::replan_within(const Error& limit) const try {
  return make_schedule();
} catch (const Error& error) {
  if (error.code() != ExitCode::unsupported) throw;
  throw unsupported("{}; within that limit, {}", limit.what(), error.what());
}

// Gives up as little as may help: the local memory beyond what is promised, this tiling, or the whole kernel.
bool Executable::leave_out(std::span<const KernelFailure> failures) {
  // Each try costs a build, and a kernel that is refused this often is probably refused in every form.
  constexpr int most_tilings = 8;
  const KernelFailure& last = failures.back();
  Features& features = device_.features;
  if (uses_mma_sync(last.fast_path()) && features.tensor_core_bytes > promised_tensor_core_bytes) {
    features.tensor_core_bytes = promised_tensor_core_bytes;
    return true;
  }
  const auto can_plan = [&] { return is_supported([&] { static_cast<void>(make_schedule()); }); };
  const auto exclude = [&](const std::string& text) {
    if (std::ranges::count(excluded_, text) > 0) return false;
    excluded_.push_back(text);
    if (can_plan()) return true;
    excluded_.pop_back();
    return false;
  };
  const auto exclude_kernel = [&] {
    if (last.fast_path() == FastPath::none) return exclude(last.kernel());
    // Through the limits, which also reach a product that is only a part of a step.
    withdraw(last.fast_path(), features);
    for (const KernelFailure& failure : failures) {
      if (failure.fast_path() == last.fast_path()) std::erase(excluded_, failure.choice());
    }
    return can_plan();
  };
  if (std::ranges::count(failures, last.kernel(), &KernelFailure::kernel) < most_tilings)
    return exclude(last.choice()) || exclude_kernel();
  return exclude_kernel() || exclude(last.choice());
}

void Executable::replanning(const std::function<void()>& work) {
  std::vector<KernelFailure> failures;
  for (bool again = false;; again = true) {
    try {
      if (again) plan();
      work();
      break;
    } catch (const KernelTooLarge& error) {
      if (!error.narrow(device_.features)) throw;
      if (!replan_within(error).has_wanted_candidate() && options_.forced) throw;
    } catch (const FailedProbe& failure) {
      if (options_.forced) throw;
      withdraw(failure.path(), device_.features);
      session_->note_once(std::string(name_of(failure.path())),
                          fmt::format("takes a slower way, since {}", failure.what()));
    } catch (const KernelFailure& failure) {
      failures.push_back(failure);
      if (options_.forced || !leave_out(failures))
        throw Error(failures.front().code(), failures.front().what());
    }
  }
  for (const KernelFailure& failure : failures) {
    const std::string_view cause = failure.what();
    const bool stays = std::ranges::count(kernels_, failure.kernel()) > 0;
    session_->note_once(failure.kernel(),
                        fmt::format("runs {} {} ({}); `tensorop selftest` says more",
                                    stays ? "other settings of" : "another kernel in place of",
                                    failure.kernel(), cause.substr(0, cause.find_first_of(":\n"))));
  }
}

void Executable::plan() {
  Stopwatch watch;
  schedule_.emplace(make_schedule());
  if (options_.forced) require_candidate(*schedule_, session_->device(), operation_, options_.candidate);
  kernels_ = schedule_->kernels();
  temporaries_.clear();
  driver().device.start();
  driver().phases.setup += watch.lap();
  if (!schedule_->whole()) return frames_.clear();

  compiled_ = CompiledPlan(driver().programs, *schedule_->whole());
  driver().phases.compile += watch.lap();
  bind_whole(compiled_.plan());
  watch.lap();
  for (const Frame& frame : frames_) compiled_.run_once(driver().timer, frame);
  if (operation_.own_kernel) audit_own_kernel();
  if (options_.timed) compiled_.warm_up(driver().timer, frames_[latest_]);
  driver().phases.compile += watch.lap();
}

void Executable::guard_widely() {
  Frame& frame = frames_.front();
  const auto guarded = [&](std::int64_t size) {
    return std::make_shared<DeviceTensor>(driver().memory.pool(), size, true, session_->device().features,
                                          wide_guard_bytes);
  };
  for (Frame::Tensors* tensors : {&frame.outputs, &frame.temporaries}) {
    for (std::shared_ptr<DeviceTensor>& tensor : *tensors) {
      const std::int64_t size = std::exchange(tensor, nullptr)->size();
      tensor = guarded(size);
    }
  }
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    if (!frame.inputs[i]) continue;
    const std::int64_t size = inputs_[i].info().bytes();
    const std::shared_ptr<DeviceTensor> plain = std::exchange(frame.inputs[i], guarded(size));
    frame.inputs[i]->buffer().copy_from(plain->buffer(), size);
  }
  for (Frame& other : frames_) other.temporaries = frame.temporaries;
  compiled_.write_tables(frame);
}

void Executable::audit_own_kernel() {
  guard_widely();
  const Frame& frame = frames_.front();
  const Launch& launch = compiled_.plan().launches.front();
  std::optional<WatchedShader> shader;
  if (device_.api != Api::cl && !is_supported([&] { shader.emplace(driver(), launch, frame); })) {
    session_->note_once(
        launch.kernel.name,
        fmt::format("does not take an edited copy of {}, so a store before a buffer is not seen, nor a loop "
                    "that the driver ends",
                    launch.kernel.name));
  }
  audit_.emplace(launch, *compiled_.programs().front(), frame, [&] {
    if (shader) return shader->run();
    compiled_.run(driver().timer, frame, false);
  });
  loops_are_ended_ = shader && shader->loops_were_ended();
  if (loops_are_ended_) audit_->excuse_faults();
  // The others' guards would not hold it.
  if (loops_are_ended_ || !audit_->write_faults().empty()) frames_.resize(1);
}

void Executable::retune(const std::string& candidate) {
  if (!schedule_) return;
  options_.candidate = candidate;
  options_.forced = !candidate.empty();
  excluded_.clear();
  device_ = session_->device();
  for (const Frame& frame : frames_) {
    for (const auto& output : frame.outputs) output->poison();
  }
  replanning([&] { plan(); });
}

void Executable::upload_inputs(const Plan& plan) {
  Frame::Tensors& placed = frames_.front().inputs;
  placed.resize(inputs_.size());
  std::vector<int> places;
  std::vector<Value> read;
  for (const Launch& launch : plan.launches) {
    for (const ValueId id : launch.buffers) {
      if (id.kind != ValueId::Kind::input || placed[id.index] || std::ranges::count(places, id.index) > 0)
        continue;
      places.push_back(id.index);
      read.push_back(inputs_[id.index]);
    }
  }
  std::int64_t outputs = 0;
  for (const TensorInfo& output : operation_.outputs)
    outputs += frames_.front().outputs.empty() ? output.bytes() : 0;
  std::int64_t room = outputs;
  for (const Temporary& temporary : plan.temporaries) room += temporary.bytes;
  const Frame::Tensors tensors =
      driver().memory.upload(read, room, options_.destinations.empty() ? 0 : outputs);
  for (std::size_t i = 0; i < places.size(); ++i) placed[places[i]] = tensors[i];
}

void Executable::set_outputs(Frame& frame) {
  DeviceMemory& memory = driver().memory;
  while (frame.outputs.size() < operation_.outputs.size())
    frame.outputs.push_back(
        memory.allocate(operation_.outputs[frame.outputs.size()].bytes(), options_.guard_outputs));
  for (const Preset& preset : schedule_->lowering().presets) {
    const Value& input = inputs_[preset.input];
    Buffer& output = frame.outputs[preset.output]->buffer();
    if (const auto there = memory.find(input)) {
      output.copy_from(there->buffer(), input.info().bytes());
    } else {
      const Upload upload{input.reader().store(), {0, input.info().bytes()}, &output};
      const std::unique_ptr<Transfers> transfers = memory.transfers(input.info().bytes());
      transfers->exchange({}, {upload});
      transfers->drain();
    }
  }
}

void Executable::bind_whole(const Plan& plan) {
  DeviceMemory& memory = driver().memory;
  frames_.resize(options_.buffer_sets);
  for (Frame& frame : frames_) frame.temporaries.clear();
  upload_inputs(plan);
  Frame& first = frames_.front();
  for (const Temporary& temporary : plan.temporaries)
    first.temporaries.push_back(memory.allocate(temporary.bytes));
  for (Frame& frame : frames_) {
    set_outputs(frame);
    if (&frame == &first) continue;
    frame.temporaries = first.temporaries;
    // Packed weights take turns, as the inputs do.
    for (const Launch& launch : plan.launches) {
      for (const ValueId id : launch.once ? launch.written : std::vector<ValueId>()) {
        if (plan.temporaries[id.index].contents.empty())
          frame.temporaries[id.index] = memory.allocate(plan.temporaries[id.index].bytes);
      }
    }
    frame.inputs.resize(inputs_.size());
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      if (frame.inputs[i] || !first.inputs[i]) continue;
      frame.inputs[i] = memory.allocate(inputs_[i].info().bytes());
      frame.inputs[i]->buffer().copy_from(first.inputs[i]->buffer(), inputs_[i].info().bytes());
    }
  }
  const Stopwatch watch;
  compiled_.write_tables(first);
  driver().phases.upload += watch.seconds();
}

KernelTime Executable::run() {
  outputs_.clear();
  if (!schedule_) return run_reference();
  KernelTime time;
  replanning([&] { time = schedule_->whole() ? run_whole() : run_in_shards(); });
  return time;
}

KernelTime Executable::run_whole() {
  latest_ = (latest_ + 1) % frames_.size();
  const Frame& frame = frames_[latest_];
  if (audit_) audit_->restore_inputs();
  const KernelTime time = compiled_.run(driver().timer, frame, options_.timed);
  DeviceMemory& memory = driver().memory;
  for (std::size_t i = 0; i < frame.outputs.size(); ++i)
    outputs_.push_back(memory.adopt(operation_.outputs[i], frame.outputs[i]));
  trim([&](int index) { return memory.adopt({DType::i32, {}}, frame.temporaries[index]); });
  for (std::size_t i = 0; i < options_.destinations.size(); ++i) {
    if (options_.destinations[i]) outputs_[i].save(options_.destinations[i]);
  }
  shards_ = 1;
  return time;
}

std::shared_ptr<Store> Executable::store_for(std::size_t output, const TensorInfo& info) {
  if (!stores_[output]) stores_[output] = session_->options_.spool->make(info.bytes());
  outputs_.emplace_back(TensorReader(info, stores_[output]));
  return stores_[output];
}

KernelTime Executable::run_in_shards() {
  const Stopwatch watch;
  StreamEnds ends;
  outputs_.clear();
  for (const Value& input : inputs_) ends.inputs.push_back(input.reader().store());
  for (const TensorInfo& info : operation_.outputs)
    ends.outputs.push_back(store_for(ends.outputs.size(), info));
  const std::vector<std::int64_t>& sizes = schedule_->sharding().temporaries;
  while (temporaries_.size() < sizes.size())
    temporaries_.push_back(session_->options_.spool->make(sizes[temporaries_.size()]));
  ends.temporaries = temporaries_;

  StreamResult result =
      stream_shards(driver(), *schedule_, ends, {options_.guard_outputs, options_.timed, options_.progress});
  trim([&](int index) { return TensorReader({DType::i32, {}}, temporaries_[index]); });
  kernels_ = std::move(result.kernels);
  shards_ = result.shards;
  result.time.other_seconds = watch.seconds() - result.time.host_seconds;
  return result.time;
}

KernelTime Executable::run_reference() {
  Stopwatch watch;
  HostReference reference(operation_, inputs_, session_->device().max_memory);
  reference.load_inputs();
  session_->phases_.load += watch.lap();
  for (int i = 0; i < std::ssize(operation_.outputs); ++i)
    reference.write(i, *store_for(i, reference.info(i)), options_.progress);
  const double seconds = watch.seconds();
  return {seconds, Timer::host, seconds};
}

void Executable::trim(const std::function<Value(int)>& temporary) {
  for (const LateExtent& late : schedule_->lowering().late_extents) {
    Shape shape = outputs_[late.output].info().shape;
    const std::int64_t extent = to_signed(DType::i32, temporary(late.count.index).read({0, 1}).bits(0));
    if (extent < 0 || extent > shape[late.axis]) {
      throw system_failure("{} gave output {} the extent {}; wanted 0 to {}", fmt::join(kernels_, " or "),
                           late.output + 1, extent, shape[late.axis]);
    }
    shape[late.axis] = extent;
    outputs_[late.output] = outputs_[late.output].reshaped(shape);
  }
}

std::vector<Value> Executable::outputs() const {
  if (!frames_.empty() && !operation_.own_kernel) compiled_.require_guards_intact(frames_[latest_]);
  return outputs_;
}

}  // namespace tensorop

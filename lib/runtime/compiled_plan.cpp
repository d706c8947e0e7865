#include "runtime/compiled_plan.hpp"

#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>

#include "io/files/descriptor.hpp"
#include "tensor/stopwatch.hpp"

namespace tensorop {

namespace {

// While this lives, what a user's kernel prints cannot spoil a tensor or a report on standard output.
class PrintingToStandardError {
 public:
  PrintingToStandardError() : saved_(dup(STDOUT_FILENO)) { point_at(STDERR_FILENO); }
  PrintingToStandardError(const PrintingToStandardError&) = delete;
  PrintingToStandardError& operator=(const PrintingToStandardError&) = delete;
  ~PrintingToStandardError() { point_at(saved_.get()); }

 private:
  static void point_at(int descriptor) {
    std::fflush(stdout);
    dup2(descriptor, STDOUT_FILENO);
  }

  Descriptor saved_;
};

}  // namespace

const std::shared_ptr<DeviceTensor>& Frame::tensor(ValueId id) const {
  if (id.kind == ValueId::Kind::temporary) return temporaries[id.index];
  return (id.kind == ValueId::Kind::input ? inputs : outputs)[id.index];
}

Program* Programs::try_to_build(const Kernel& kernel) {
  if (too_large_.contains(kernel) || refused_.contains(kernel)) return nullptr;
  try {
    return &device_.program(kernel);
  } catch (const KernelTooLarge& error) {
    too_large_.try_emplace(kernel, error);
  } catch (const Error& error) {
    if (error.code() != ExitCode::system_failure) throw;
    refused_.try_emplace(kernel, error);
  }
  return nullptr;
}

Program& Programs::build(const Launch& launch) {
  const Kernel& kernel = launch.kernel;
  if (probes_ && launch.fast_path != FastPath::none)
    probes_->require(launch.fast_path, [&] { try_to_build(kernel); });
  if (Program* program = try_to_build(kernel)) return *program;
  if (too_large_.contains(kernel)) throw KernelTooLarge(too_large_.at(kernel));
  throw KernelFailure(refused_.at(kernel), launch);
}

CompiledPlan::CompiledPlan(Programs& programs, Plan plan)
    : device_(&programs.device()), plan_(std::move(plan)) {
  for (const Launch& one : plan_.launches) programs_.push_back(&programs.build(one));
}

void CompiledPlan::write_tables(const Frame& frame) const {
  for (int i = 0; i < std::ssize(plan_.temporaries); ++i) {
    const std::vector<std::byte>& contents = plan_.temporaries[i].contents;
    if (!contents.empty()) frame[ValueId::temporary(i)].write(0, contents);
  }
}

double CompiledPlan::fill_tables(const Frame& frame) const {
  double seconds = 0;
  for (int i = 0; i < std::ssize(plan_.temporaries); ++i) {
    if (!plan_.temporaries[i].fill) continue;
    const Stopwatch watch;
    plan_.temporaries[i].fill(std::bind_front(&Buffer::write, &frame[ValueId::temporary(i)]));
    seconds += watch.seconds();
  }
  return seconds;
}

void CompiledPlan::warm_up(LaunchTimer& timer, const Frame& frame) const {
  fill_tables(frame);
  launch(timer, frame, 1, false);
  if (std::ranges::any_of(plan_.temporaries, &Temporary::counters)) write_tables(frame);
  timer.calibrate();
}

KernelTime CompiledPlan::run(LaunchTimer& timer, const Frame& frame, bool timed) const {
  const double filling = fill_tables(frame);
  KernelTime time = launch(timer, frame, INT64_MAX, timed);
  time.seconds += filling;
  time.host_seconds += filling;
  return time;
}

void CompiledPlan::run_once(LaunchTimer& timer, const Frame& frame) const {
  if (std::ranges::any_of(plan_.launches, &Launch::once)) launch(timer, frame, INT64_MAX, false, true);
}

void CompiledPlan::queue(std::size_t launch, std::span<Buffer* const> buffers, const Arguments& arguments,
                         std::int64_t most_groups) const {
  const Launch& one = plan_.launches[launch];
  try {
    programs_[launch]->launch(buffers, arguments, {one.first_group, std::min(one.groups, most_groups)});
    if (one.ends_job) device_->flush();
  } catch (const Error& error) {
    throw KernelFailure(error, one);
  }
}

KernelTime CompiledPlan::launch(LaunchTimer& timer, const Frame& frame, std::int64_t most_groups, bool hold,
                                bool once) const {
  std::vector<std::vector<Buffer*>> buffers;
  for (const Launch& one : plan_.launches) {
    std::vector<Buffer*>& own = buffers.emplace_back();
    for (const ValueId id : one.buffers) own.push_back(&frame[id]);
  }
  std::optional<PrintingToStandardError> printing;
  if (!plan_.launches.empty() && plan_.launches.front().kernel.own) printing.emplace();
  const auto last_follower = std::find_if(plan_.launches.rbegin(), plan_.launches.rend(),
                                          [](const Launch& one) { return one.follows_indices; });
  const std::ptrdiff_t whole_launches = plan_.launches.rend() - last_follower - 1;
  return timer.time(std::ranges::count(plan_.launches, once, &Launch::once), hold, [&] {
    for (std::size_t i = 0; i < programs_.size(); ++i) {
      if (plan_.launches[i].once == once)
        queue(i, buffers[i], plan_.launches[i].arguments,
              std::cmp_less(i, whole_launches) ? INT64_MAX : most_groups);
    }
  });
}

void CompiledPlan::require_guards_intact(const Frame& frame) const {
  for (std::size_t output = 0; output < frame.outputs.size(); ++output) {
    if (frame.outputs[output]->guards_intact()) continue;
    std::vector<std::string> kernels;
    add_kernel_names(plan_, kernels);
    throw system_failure("{} wrote outside output {}", fmt::join(kernels, " or "), output + 1);
  }
}

void add_kernel_names(const Plan& plan, std::vector<std::string>& names) {
  for (const Launch& launch : plan.launches) {
    if (std::ranges::count(names, launch.kernel.name) == 0) names.push_back(launch.kernel.name);
  }
}

}  // namespace tensorop

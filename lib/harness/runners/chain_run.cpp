#include "harness/runners/chain_run.hpp"

#include <algorithm>
#include <future>

#include "backend/cache_folder.hpp"
#include "backend/device.hpp"
#include "cli/kernel_flags.hpp"
#include "harness/compare/check.hpp"
#include "harness/compare/only_nans.hpp"
#include "harness/execute/second_draw.hpp"
#include "io/tensor_output.hpp"
#include "runtime/memory.hpp"
#include "runtime/preconditions.hpp"

namespace tensorop {
namespace {

class Execution {
 public:
  Execution(RunContext& context, const RunStep& step, RunReport& report)
      : context_(context),
        arguments_(context.arguments),
        step_(step),
        operation_(step.request.operation),
        report_(report),
        inputs_(step.request.sources.size()),
        device_name_(operation_.own_kernel
                         ? device_names_for(operation_.own_kernel->backend, arguments_.device).front()
                         : arguments_.device.names().front()) {}

  void plan() {
    check_values();
    choose_device();
    report_.kernels = {"reference"};
    if (target_.device == nullptr) return;
    const Schedule schedule(target_.info, operation_, {.candidate = candidate_, .overlap = overlaps()});
    if (forced()) require_candidate(schedule, target_.info, operation_, candidate_);
    report_.kernels = schedule.kernels();
    report_.shards = schedule.tiles();
  }

  void execute(std::optional<Value>& carried) {
    before_ = std::exchange(carried, std::nullopt);
    check_values();
    open_while_starting();
    if (arguments_.verify && target_.device == nullptr && step_.is_first)
      print_note("--verify on ref compares the reference with itself");
    compute();
    // So that the reference has the memory.
    if (stands_alone()) context_.end_sessions();

    context_.watch.lap();
    check();
    check_other_inputs();
    if (!report_.checks.empty()) context_.check_seconds += context_.watch.lap();
    if (step_.last != nullptr) return save();
    carried = results_.front();
    report_.operation.outputs.front() = results_.front().info();
  }

 private:
  [[nodiscard]] bool forced() const {
    return !arguments_.candidate.empty() && arguments_.candidate != "default";
  }
  [[nodiscard]] bool stands_alone() const { return step_.is_first && step_.last != nullptr; }
  // Within a chain the tensors stay on the device, and a candidate is timed on the whole job.
  [[nodiscard]] bool overlaps() const { return stands_alone() && !forced() && !operation_.has_late_extents; }
  // The inputs from here on are the user's own, and not the result of a step.
  [[nodiscard]] int first_given() const { return step_.is_first ? 0 : 1; }

  // A bad index is refused without a driver. What a step left on a device is for the session to check.
  void check_values() {
    for (const Precondition& precondition : operation_.preconditions) {
      if (precondition.input < first_given()) {
        values_checked_ = false;
        continue;
      }
      std::optional<Error> refusal = refusal_of(precondition, reader(precondition.input));
      if (refusal && !precondition.only_on_devices) throw Error(*refusal);
      if (refusal) beyond_kernels_ = std::move(refusal);
    }
  }

  void choose_device() {
    const bool may_take_reference = !arguments_.verify && !forced() && !arguments_.device.options.require_gpu;
    target_ = beyond_kernels_ && device_name_ == "auto" && may_take_reference
                  ? context_.devices.find("ref")
                  : context_.devices.choose(
                        device_name_, operation_,
                        may_take_reference ? ReferenceFallback::allowed : ReferenceFallback::forbidden);
    report_.device = target_.info;
    if (beyond_kernels_ && target_.device != nullptr)
      throw naming_device(*beyond_kernels_, target_.info, operation_);
    if (forced()) candidate_ = arguments_.candidate;
    if (arguments_.candidate.empty() && target_.device != nullptr)
      candidate_ = context_.tuning.find(target_.info, operation_);
  }

  const TensorReader& reader(int input) {
    std::optional<TensorReader>& opened = inputs_[input];
    return opened ? *opened : opened.emplace(open_reader(step_.request.sources[input], *context_.spool));
  }

  // Unpacks the inputs that need it, and claims the outputs' space.
  void open_tensors() {
    for (int input = first_given(); input < std::ssize(inputs_); ++input) reader(input);
    if (step_.last == nullptr) return;
    for (const TensorSource& source : step_.last->expected)
      expected_.push_back(open_reader(source, *context_.spool));
    if (operation_.has_late_extents) return;
    for (const TensorInfo& info : operation_.outputs) open_output(info);
  }

  const TensorOutput& open_output(const TensorInfo& info) {
    return outputs_.emplace_back(step_.last->start_output(outputs_.size(), info, *context_.spool));
  }

  [[nodiscard]] bool is_small() const {
    constexpr std::int64_t small = 1 << 20;
    const auto all_small = [](const auto& tensors) {
      return std::ranges::all_of(tensors, [](const TensorInfo& info) { return info.bytes() <= small; });
    };
    return all_small(operation_.inputs) && all_small(operation_.outputs);
  }

  // A driver takes long enough to start for much to be read meanwhile. Small tensors come first, though, so
  // that a damaged one is refused without a driver.
  void open_while_starting() {
    const bool at_once = is_small() || !step_.is_first;
    if (at_once) open_tensors();
    context_.phases.load += context_.watch.lap();

    std::promise<void> opened;
    std::optional<Background> opener;
    if (!at_once) opener.emplace([&](const Background::Stop& stop) { open_and_read_ahead(opened, stop); });
    choose_device();
    if (target_.device != nullptr) target_.device->start();
    context_.phases.setup += context_.watch.lap();
    if (at_once) return;
    opener.reset();
    opened.get_future().get();
    context_.phases.load += context_.watch.lap();
  }

  void open_and_read_ahead(std::promise<void>& opened, const Background::Stop& stop) try {
    const Stopwatch watch;
    open_tensors();
    for (int input = 0; input < std::ssize(inputs_); ++input) read_ahead(reader(input), stop);
    context_.phases.background_load += watch.seconds();
    opened.set_value();
  } catch (...) {
    opened.set_exception(std::current_exception());
  }

  [[nodiscard]] ProgressReport progress_of(std::string label) {
    return [this, label = std::move(label)](std::int64_t done, std::int64_t total) {
      context_.progress.show(done, total, label);
    };
  }

  std::vector<Value> input_values() {
    std::vector<Value> values;
    if (before_) values.push_back(*before_);
    for (int input = first_given(); input < std::ssize(inputs_); ++input) values.emplace_back(reader(input));
    return values;
  }

  void compute() {
    PrepareOptions options{.candidate = candidate_,
                           .forced = forced(),
                           .values_checked = values_checked_,
                           .overlap = overlaps(),
                           .progress = progress_of(operation_.name)};
    for (const TensorOutput& output : outputs_) options.destinations.push_back(output.store());
    Executable executable = context_.sessions.on(target_).prepare(operation_, input_values(), options);
    report_.kernel = executable.run();
    if (step_.last == nullptr) {
      results_ = executable.outputs();
    } else if (operation_.has_late_extents) {
      for (const Value& output : executable.outputs()) output.save(open_output(output.info()).store());
    }
    report_.strays = executable.strays();
    report_.kernels = executable.kernels();
    report_.shards = executable.shards();
    if (!forced() && executable.has_wanted_candidate()) report_.stored_tuning = executable.candidate();
  }

  // From the inputs that the device had, so that an error does not spread along a chain.
  void check() {
    if (!arguments_.verify && expected_.empty()) return;
    for (const TensorOutput& output : outputs_) results_.emplace_back(output.reader());
    Check check(operation_, input_values(),
                {.stated = arguments_.tolerance,
                 .max_memory = context_.max_memory,
                 .progress = progress_of("verifying")});
    for (int output = 0; output < std::ssize(results_); ++output) {
      const Value& actual = results_[output];
      if (arguments_.verify)
        report_.checks.push_back({"verify", output, "ref", check.against_reference(output, actual)});
      if (output >= std::ssize(expected_)) continue;
      const TensorReader watched = context_.progress.watch(actual.reader(), 1, "comparing");
      report_.checks.push_back({"expect", output, step_.last->expected[output].name,
                                check.against_golden(output, watched, expected_[output])});
    }
    // On its own, an operator may be given NaNs just to see them come through.
    if (step_.is_first || !only_passes_on_nans(input_values(), results_)) return;
    for (RunReport::Check& each : report_.checks) {
      if (each.comparison.match()) each.comparison.doubt = doubt_of_nans;
    }
  }

  void check_other_inputs() {
    if (step_.request.second_draw.empty() || report_.verdict() == CaseStatus::failed) return;
    // A session of its own, whose work counts as checking.
    Session session(target_, {context_.spool, print_note});
    const SecondDraw draw = check_second_draw(
        session, step_.request, {.stated = arguments_.tolerance, .max_memory = context_.max_memory});
    report_.strays = draw.strays;
    for (int output = 0; output < std::ssize(draw.comparisons); ++output)
      report_.checks.push_back({"redraw", output, "ref, from the next seed", draw.comparisons[output]});
  }

  // All are written before any appears, so that a full disk leaves the old set as it was.
  void save() {
    for (TensorOutput& output : outputs_) output.finish();
    step_.last->files.commit();
    if (!step_.last->files.empty()) context_.phases.save += context_.watch.lap();
    for (const TensorOutput& output : outputs_) report_.outputs.push_back(output.reader());
  }

  RunContext& context_;
  const RunArguments& arguments_;
  const RunStep& step_;
  const Operation& operation_;
  RunReport& report_;
  std::vector<std::optional<TensorReader>> inputs_;
  std::optional<Value> before_;
  std::string device_name_;
  Target target_;
  std::string candidate_;
  bool values_checked_ = true;
  std::optional<Error> beyond_kernels_;  // Why only the reference can take these values.
  std::vector<TensorReader> expected_;
  std::vector<TensorOutput> outputs_;  // Of the last step.
  std::vector<Value> results_;
};

}  // namespace

RunContext::RunContext(const RunArguments& given, Stopwatch since_start)
    : arguments(given),
      devices(given.device.options),
      max_memory(given.device.options.max_memory.value_or(default_max_memory())),
      spool(std::make_shared<Spool>(MemoryShares(max_memory).spool)),
      sessions({spool, print_note}),
      tuning(given.device.options.use_cache ? cache_folder() : ""),
      progress(!given.report.quiet, since_start),
      watch(since_start) {}

void RunContext::end_sessions() {
  phases += sessions.end();
}

void plan_step(RunContext& context, const RunStep& step, RunReport& report) {
  if (!context.arguments.device.given.empty()) Execution(context, step, report).plan();
}

void execute_step(RunContext& context, const RunStep& step, std::optional<Value>& carried,
                  RunReport& report) {
  Execution(context, step, report).execute(carried);
}

}  // namespace tensorop

#include "commands/run.hpp"

#include <algorithm>
#include <future>

#include "backend/cache_folder.hpp"
#include "backend/device.hpp"
#include "cli/long_progress.hpp"
#include "harness/cases/tuning_store.hpp"
#include "harness/compare/check.hpp"
#include "io/tensor_output.hpp"
#include "runtime/memory.hpp"
#include "runtime/preconditions.hpp"
#include "runtime/session.hpp"

namespace tensorop {
namespace {

class Execution {
 public:
  Execution(const RunArguments& arguments, CheckedRun& run, RunReport& report, Stopwatch since_start = {})
      : arguments_(arguments),
        run_(run),
        operation_(run.request.operation),
        report_(report),
        devices_(arguments.device.options),
        max_memory_(arguments.device.options.max_memory.value_or(default_max_memory())),
        spool_(std::make_shared<Spool>(MemoryShares(max_memory_).spool)),
        inputs_(run.request.sources.size()),
        progress_(!arguments.report.quiet, since_start) {}

  void plan() {
    check_values();
    choose_device();
    report_.kernels = {"reference"};
    if (target_.device == nullptr) return;
    const Schedule schedule(target_.info, operation_, {.candidate = candidate_, .overlap = !forced()});
    if (forced()) require_candidate(schedule, target_.info, operation_, candidate_);
    report_.kernels = schedule.kernels();
    report_.shards = schedule.tiles();
  }

  void execute(Stopwatch watch) {
    check_values();
    open_while_starting(watch);
    if (arguments_.verify && target_.device == nullptr)
      print_note("--verify on ref compares the reference with itself");
    compute();

    watch.lap();
    check();
    if (!report_.checks.empty()) report_.check_seconds = watch.lap();

    // All are written before any appears, so that a full disk leaves the old set as it was.
    for (TensorOutput& output : outputs_) output.finish();
    run_.files.commit();
    if (!run_.files.empty()) report_.phases.save += watch.lap();
    for (const TensorOutput& output : outputs_) report_.outputs.push_back(output.reader());
  }

 private:
  [[nodiscard]] bool forced() const {
    return !arguments_.candidate.empty() && arguments_.candidate != "default";
  }

  // A bad index is refused without a driver.
  void check_values() {
    for (const Precondition& precondition : operation_.preconditions) {
      std::optional<Error> refusal = refusal_of(precondition, reader(precondition.input));
      if (refusal && !precondition.only_on_devices) throw Error(*refusal);
      if (refusal) beyond_kernels_ = std::move(refusal);
    }
  }

  void choose_device() {
    const std::string name = arguments_.device.names().front();
    const bool may_take_reference = !arguments_.verify && !forced() && !arguments_.device.options.require_gpu;
    target_ =
        beyond_kernels_ && name == "auto" && may_take_reference
            ? devices_.find("ref")
            : devices_.choose(name, operation_,
                              may_take_reference ? ReferenceFallback::allowed : ReferenceFallback::forbidden);
    report_.device = target_.info;
    if (beyond_kernels_ && target_.device != nullptr)
      throw naming_device(*beyond_kernels_, target_.info, operation_);
    if (forced()) candidate_ = arguments_.candidate;
    if (arguments_.candidate.empty() && arguments_.device.options.use_cache && target_.device != nullptr)
      candidate_ = TuningStore(cache_folder()).find(target_.info, operation_);
  }

  const TensorReader& reader(int input) {
    std::optional<TensorReader>& opened = inputs_[input];
    return opened ? *opened : opened.emplace(open_reader(run_.request.sources[input], *spool_));
  }

  // Unpacks the inputs that need it, and claims the outputs' space.
  void open_tensors() {
    for (int input = 0; input < std::ssize(inputs_); ++input) reader(input);
    for (const TensorSource& source : run_.expected) expected_.push_back(open_reader(source, *spool_));
    if (operation_.has_late_extents) return;
    for (const TensorInfo& info : operation_.outputs) open_output(info);
  }

  const TensorOutput& open_output(const TensorInfo& info) {
    return outputs_.emplace_back(run_.start_output(outputs_.size(), info, *spool_));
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
  void open_while_starting(Stopwatch& watch) {
    const bool at_once = is_small();
    if (at_once) open_tensors();
    report_.phases.load += watch.lap();

    std::promise<void> opened;
    std::optional<Background> opener;
    if (!at_once) opener.emplace([&](const Background::Stop& stop) { open_and_read_ahead(opened, stop); });
    choose_device();
    if (target_.device != nullptr) target_.device->start();
    report_.phases.setup += watch.lap();
    if (at_once) return;
    opener.reset();
    opened.get_future().get();
    report_.phases.load += watch.lap();
  }

  void open_and_read_ahead(std::promise<void>& opened, const Background::Stop& stop) try {
    const Stopwatch watch;
    open_tensors();
    for (int input = 0; input < std::ssize(inputs_); ++input) read_ahead(reader(input), stop);
    report_.phases.background_load += watch.seconds();
    opened.set_value();
  } catch (...) {
    opened.set_exception(std::current_exception());
  }

  [[nodiscard]] ProgressReport progress_of(std::string label) {
    return [this, label = std::move(label)](std::int64_t done, std::int64_t total) {
      progress_.show(done, total, label);
    };
  }

  std::vector<Value> input_values() {
    std::vector<Value> values;
    for (int input = 0; input < std::ssize(inputs_); ++input) values.emplace_back(reader(input));
    return values;
  }

  // The session ends here, so that the reference has the memory afterwards.
  void compute() {
    Session session(target_, {spool_, print_note});
    PrepareOptions options{.candidate = candidate_,
                           .forced = forced(),
                           .values_checked = true,
                           .progress = progress_of(operation_.name)};
    for (const TensorOutput& output : outputs_) options.destinations.push_back(output.store());
    Executable executable = session.prepare(operation_, input_values(), options);
    report_.kernel = executable.run();
    if (operation_.has_late_extents) {
      for (const Value& output : executable.outputs()) output.save(open_output(output.info()).store());
    }
    report_.strays = executable.strays();
    report_.kernels = executable.kernels();
    report_.shards = executable.shards();
    report_.phases += session.phases();
    if (!forced() && executable.has_wanted_candidate()) report_.stored_tuning = executable.candidate();
  }

  void check() {
    Check check(
        operation_, input_values(),
        {.stated = arguments_.tolerance, .max_memory = max_memory_, .progress = progress_of("verifying")});
    for (int output = 0; output < std::ssize(outputs_); ++output) {
      const TensorReader actual = outputs_[output].reader();
      if (arguments_.verify)
        report_.checks.push_back({"verify", output, "ref", check.against_reference(output, actual)});
      if (output >= std::ssize(expected_)) continue;
      report_.checks.push_back(
          {"expect", output, run_.expected[output].name,
           check.against_golden(output, progress_.watch(actual, 1, "comparing"), expected_[output])});
    }
  }

  const RunArguments& arguments_;
  CheckedRun& run_;
  const Operation& operation_;
  RunReport& report_;
  Devices devices_;
  Target target_;
  std::string candidate_;
  std::optional<Error> beyond_kernels_;  // Why only the reference can take these values.
  std::int64_t max_memory_;
  std::shared_ptr<Spool> spool_;
  std::vector<std::optional<TensorReader>> inputs_;
  std::vector<TensorReader> expected_;
  std::vector<TensorOutput> outputs_;
  LongProgress progress_;
};

}  // namespace

void plan_run(const RunArguments& arguments, CheckedRun& run, RunReport& report) {
  if (arguments.device.given.empty()) return;
  Execution(arguments, run, report).plan();
}

void execute_run(const RunArguments& arguments, CheckedRun& run, Stopwatch since_start, RunReport& report) {
  Execution(arguments, run, report, since_start).execute(since_start);
}

}  // namespace tensorop

#include "commands/run_execution.hpp"

#include <algorithm>
#include <future>

#include "backend/cache_folder.hpp"
#include "backend/device.hpp"
#include "cli/long_progress.hpp"
#include "harness/cases/tuning_store.hpp"
#include "harness/compare/verify.hpp"
#include "io/files/mapped_tensors.hpp"
#include "io/tensor_output.hpp"
#include "runtime/memory.hpp"
#include "runtime/reference_stream.hpp"
#include "runtime/stream.hpp"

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
        shares_(arguments.device.options.max_memory.value_or(default_max_memory())),
        spool_(shares_.spool),
        value_tensors_(shares_.spool),
        whole_tensors_(shares_.reference),
        inputs_(run.request.sources.size()),
        progress_(!arguments.report.quiet, since_start) {}

  /// Loads and checks what planning needs, such as indices.
  void load_values() {
    values_.resize(inputs_.size());
    for (const int input : operation_.value_inputs) values_[input] = value_tensors_.view(reader(input));
    operation_.check_values(values_);
  }

  void choose_device() {
    target_ = devices_.choose(arguments_.device.names().front(), operation_, values_,
                              arguments_.verify ? ReferenceFallback::forbidden : ReferenceFallback::allowed);
    report_.device = target_.info;
    report_.kernels = {"reference"};
    if (target_.device == nullptr) return;
    const std::string tuning =
        arguments_.device.options.use_cache ? TuningStore(cache_folder()).find(target_.info, operation_) : "";
    const Schedule& schedule =
        schedule_.emplace(target_.info, operation_, values_, tuning, Schedule::Cut::to_overlap);
    report_.kernels = schedule.kernels();
    report_.windows = schedule.tiles();
    if (schedule.tuning() == tuning) report_.stored_tuning = tuning;
  }

  void execute(Stopwatch watch) {
    load_values();
    open_while_starting(watch);
    if (arguments_.verify && target_.device == nullptr)
      print_note("--verify on ref compares the reference with itself");
    schedule_ ? compute_on_device(*schedule_) : compute_on_host();

    watch.lap();
    for (int output = 0; output < std::ssize(outputs_); ++output) check(output);
    if (!report_.checks.empty()) report_.check_seconds = watch.lap();

    // All are written before any appears, so that a full disk leaves the old set as it was.
    for (TensorOutput& output : outputs_) output.finish();
    OutputFile::commit_together(run_.files);
    if (!run_.files.empty()) report_.phases.save += watch.lap();
    for (const TensorOutput& output : outputs_) report_.outputs.push_back(output.reader());
  }

 private:
  const TensorReader& reader(int input) {
    std::optional<TensorReader>& opened = inputs_[input];
    return opened ? *opened : opened.emplace(open_reader(run_.request.sources[input], spool_));
  }

  // Unpacks the inputs that need it, and claims the outputs' space.
  void open_tensors() {
    for (int input = 0; input < std::ssize(inputs_); ++input) reader(input);
    for (const TensorSource& source : run_.expected) expected_.push_back(open_reader(source, spool_));
    for (const TensorInfo& info : operation_.outputs) {
      OutputFile* file = outputs_.size() < run_.files.size() ? &run_.files[outputs_.size()] : nullptr;
      outputs_.emplace_back(info, file, spool_);
    }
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
    std::jthread opener;
    if (!at_once)
      opener = std::jthread([&](const std::stop_token& stop) { open_and_read_ahead(opened, stop); });
    choose_device();
    if (target_.device != nullptr) target_.device->start();
    report_.phases.setup += watch.lap();
    if (at_once) return;
    opener.request_stop();
    opener.join();
    opened.get_future().get();
    report_.phases.load += watch.lap();
  }

  void open_and_read_ahead(std::promise<void>& opened, const std::stop_token& stop) try {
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

  void compute_on_device(const Schedule& schedule) {
    StreamEnds ends;
    for (int input = 0; input < std::ssize(inputs_); ++input) ends.inputs.push_back(reader(input).store());
    for (const TensorOutput& output : outputs_) ends.outputs.push_back(output.store());
    const StreamTimes times =
        stream(*target_.device, schedule, ends, spool_, {.progress = progress_of(operation_.name)});
    report_.kernels = times.kernels;
    report_.kernel = times.kernel;
    report_.windows = times.shards;
    report_.phases += times.phases;
  }

  void compute_on_host() {
    Stopwatch watch;
    const std::span<const Tensor> inputs = whole_inputs();
    report_.phases.load += watch.lap();
    for (int i = 0; i < std::ssize(outputs_); ++i)
      stream_reference(operation_, inputs, i, *outputs_[i].store(), shares_.staging,
                       progress_of(operation_.name));
    report_.kernel = {watch.seconds(), Timer::host, watch.seconds()};
  }

  std::span<const Tensor> whole_inputs() {
    while (whole_inputs_.size() < inputs_.size())
      whole_inputs_.push_back(whole_tensors_.view(reader(static_cast<int>(whole_inputs_.size()))));
    return whole_inputs_;
  }

  Comparison verify(int output, const Tolerance& tolerance) {
    const TensorReader actual = outputs_[output].reader();
    const std::int64_t block = reference_block(operation_, output, shares_.staging);
    const Operation remembering = remembering_lines(operation_);
    Comparison comparison = start_comparison(actual.info(), tolerance);
    for (std::int64_t first = 0; first < actual.elements(); first += block) {
      verify_piece(comparison, remembering, whole_inputs(), output, first,
                   actual.read({first, std::min(block, actual.elements() - first)}));
      progress_.show(first, actual.elements(), "verifying");
    }
    return comparison;
  }

  void check(int output) {
    const bool expects = output < std::ssize(expected_);
    if (!arguments_.verify && !expects) return;
    // Only the tolerance of a sum follows the inputs' values.
    const auto inputs = operation_.sum_length > 0 ? whole_inputs() : std::span(std::as_const(values_));
    const auto tolerance = [&](Answer answer) {
      return tolerance_for(operation_, output, inputs, arguments_.tolerance, answer);
    };
    if (arguments_.verify)
      report_.checks.push_back({"verify", output, "ref", verify(output, tolerance(Answer::reference))});
    if (!expects) return;
    const TensorReader actual = progress_.watch(outputs_[output].reader(), 1, "comparing");
    report_.checks.push_back({"expect", output, run_.expected[output].name,
                              compare(actual, expected_[output], tolerance(Answer::golden))});
  }

  const RunArguments& arguments_;
  CheckedRun& run_;
  const Operation& operation_;
  RunReport& report_;
  Devices devices_;
  Target target_;
  std::optional<Schedule> schedule_;  // None for the reference.

  MemoryShares shares_;
  Spool spool_;
  MappedTensors value_tensors_;
  MappedTensors whole_tensors_;
  std::vector<std::optional<TensorReader>> inputs_;
  std::vector<Tensor> values_;  // As Operation::lower takes them.
  std::vector<Tensor> whole_inputs_;
  std::vector<TensorReader> expected_;
  std::vector<TensorOutput> outputs_;
  LongProgress progress_;
};

}  // namespace

void plan_run(const RunArguments& arguments, CheckedRun& run, RunReport& report) {
  if (arguments.device.given.empty()) return;
  Execution execution(arguments, run, report);
  execution.load_values();
  execution.choose_device();
}

void execute_run(const RunArguments& arguments, CheckedRun& run, Stopwatch since_start, RunReport& report) {
  Execution(arguments, run, report, since_start).execute(since_start);
}

}  // namespace tensorop

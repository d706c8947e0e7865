#include "harness/runners/chain_run.hpp"

#include <algorithm>
#include <future>

#include "backend/device.hpp"
#include "harness/compare/only_nans.hpp"
#include "harness/execute/second_draw.hpp"
#include "harness/models/chain_bounds.hpp"
#include "harness/runners/run_ends.hpp"
#include "runtime/memory.hpp"
#include "runtime/preconditions.hpp"

namespace tensorop {
namespace {

/// What the steps of one command share.
struct RunContext {
  const DeviceChoice& devices;
  const RunOptions& options;
  std::int64_t max_memory = devices.reference().info.max_memory;
  std::shared_ptr<Spool> spool = std::make_shared<Spool>(MemoryShares(max_memory).spool);
  Sessions sessions{{spool, options.on_note}};
  ChainBounds bounds{devices.reference()};
  Stopwatch watch = options.since_start;  ///< Since the last phase ended.
  Phases phases;
  double check_seconds = 0;

  /// Frees what is on the devices, and adds their work to `phases`.
  void end_sessions() { phases += sessions.end(); }
};

class StepRun {
 public:
  /// Only the last step has `ends`.
  StepRun(RunContext& context, const ChainStep& step, RunEnds* ends, RunReport& report)
      : context_(context),
        options_(context.options),
        step_(step),
        ends_(ends),
        operation_(step.request.operation),
        report_(report),
        inputs_(step.request.sources.size()),
        devices_(operation_.own_kernel ? context.devices.within(operation_.own_kernel->api)
                                       : context.devices) {}

  void plan() {
    check_values();
    choose_device();
    report_.kernels = {"reference"};
    if (target_.device == nullptr) return;
    const std::string candidate = options_.kernels.candidate_for(target_.info, operation_);
    const Schedule schedule(target_.info, operation_, {.candidate = candidate, .overlap = overlaps()});
    if (forced()) require_candidate(schedule, target_.info, operation_, candidate);
    report_.kernels = schedule.kernels();
    report_.shards = schedule.tiles();
  }

  std::vector<Value> run() {
    check_values();
    open_while_starting();
    if (options_.verify && target_.device == nullptr && step_.index == 0)
      options_.on_note("--verify on ref compares the reference with itself");
    Job job = make_job();
    if (!options_.expect.empty()) context_.bounds.add(step_, job);
    const Outcome outcome = compute(job);
    // So that the reference has the memory.
    if (stands_alone()) context_.end_sessions();

    context_.watch.lap();
    check(job, outcome);
    if (!report_.checks.empty()) context_.check_seconds += context_.watch.lap();
    if (ends_ != nullptr) {
      save();
    } else {
      report_.operation.outputs.front() = outcome.outputs.front().info();
    }
    return outcome.outputs;
  }

 private:
  [[nodiscard]] bool forced() const { return options_.kernels.forces(operation_); }
  [[nodiscard]] bool stands_alone() const { return step_.index == 0 && step_.is_last; }
  // Within a chain the tensors stay on the device, and a candidate is timed on the whole job.
  [[nodiscard]] bool overlaps() const { return stands_alone() && !forced() && !operation_.has_late_extents; }

  // A bad index is refused without a driver. What a step left on a device is for the session to check.
  void check_values() {
    for (const Precondition& precondition : operation_.preconditions) {
      if (precondition.input < step_.first_named()) {
        values_checked_ = false;
        continue;
      }
      std::optional<Error> refusal = refusal_of(precondition, reader(precondition.input));
      if (refusal && !precondition.only_on_devices) throw Error(*refusal);
      if (refusal) beyond_kernels_ = std::move(refusal);
    }
  }

  void choose_device() {
    const auto require_values = [&](const DeviceInfo& device) {
      if (beyond_kernels_) throw naming_device(*beyond_kernels_, device, operation_);
    };
    const auto demand = [&](const DeviceInfo& device) {
      require_values(device);
      planned_kernels(device, operation_);
    };
    target_ = devices_.targets(options_.if_none_can(forced()), demand).front();
    report_.device = target_.info;
    if (target_.device != nullptr) require_values(target_.info);
  }

  const TensorReader& reader(int input) {
    std::optional<TensorReader>& opened = inputs_[input];
    return opened ? *opened : opened.emplace(open_reader(step_.request.sources[input], *context_.spool));
  }

  // Unpacks the inputs that need it, and claims the outputs' space.
  void open_tensors() {
    for (int input = step_.first_named(); input < std::ssize(inputs_); ++input) reader(input);
    if (ends_ == nullptr) return;
    for (const TensorSource& source : ends_->goldens())
      expected_.emplace_back(open_reader(source, *context_.spool));
    if (operation_.has_late_extents) return;
    for (const TensorInfo& info : operation_.outputs) open_output(info);
  }

  const TensorOutput& open_output(const TensorInfo& info) {
    return outputs_.emplace_back(ends_->start(outputs_.size(), info, *context_.spool));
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
    const bool at_once = is_small() || step_.index > 0;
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
      options_.on_progress(done, total, label);
    };
  }

  // From the inputs that the device had, so that an error does not spread along a chain.
  Job make_job() {
    std::vector<Value> values;
    if (step_.before) values.push_back(*step_.before);
    for (int input = step_.first_named(); input < std::ssize(inputs_); ++input)
      values.emplace_back(reader(input));
    Job job = step_.job(std::move(values), {.stated = options_.tolerance,
                                            .max_memory = context_.max_memory,
                                            .progress = progress_of("checking")});
    job.goldens = expected_;
    return job;
  }

  // The last step's outputs are read back from where they were written.
  Outcome compute(const Job& job) {
    PrepareOptions prepare{
        .values_checked = values_checked_, .overlap = overlaps(), .progress = progress_of(operation_.name)};
    for (const TensorOutput& output : outputs_) prepare.destinations.push_back(output.store());
    Outcome outcome = execute(context_.sessions.on(target_), job, options_.kernels, prepare);
    for (std::size_t i = 0; ends_ != nullptr && i < outcome.outputs.size(); ++i) {
      if (operation_.has_late_extents)
        outcome.outputs[i].save(open_output(outcome.outputs[i].info()).store());
      outcome.outputs[i] = outputs_[i].reader();
    }
    report_.kernel = outcome.time;
    report_.write_faults = outcome.write_faults;
    report_.kernels = outcome.kernels;
    report_.shards = outcome.shards;
    if (outcome.chosen == Chosen::from_store) report_.stored_tuning = outcome.candidate;
    return outcome;
  }

  void note(Findings found) {
    for (auto& [kind, output, comparison] : found.comparisons) {
      if (found.has_only_nans && comparison.match()) comparison.doubt = doubt_of_nans;
      if (kind == Finding::Kind::reference) report_.checks.push_back({"verify", output, "ref", comparison});
      if (kind == Finding::Kind::golden)
        report_.checks.push_back({"expect", output, ends_->goldens()[output].name, comparison});
      if (kind == Finding::Kind::second_draw)
        report_.checks.push_back({"redraw", output, "ref, from the next seed", comparison});
    }
    report_.write_faults = found.write_faults;
  }

  void check(Job& job, const Outcome& outcome) {
    if (options_.verify || !expected_.empty())
      note(job.check(outcome, options_.verify ? Compare::both : Compare::golden));
    if (job.second_draw.empty() || report_.verdict() == CaseStatus::failed) return;
    // A session of its own, whose work counts as checking.
    Session session(target_, {context_.spool, options_.on_note});
    note(check_second_draw(session, job));
  }

  // All are written before any appears, so that a full disk leaves the old set as it was.
  void save() {
    for (TensorOutput& output : outputs_) output.finish();
    ends_->files().commit();
    if (!ends_->files().empty()) context_.phases.save += context_.watch.lap();
    for (const TensorOutput& output : outputs_) report_.outputs.push_back(output.reader());
  }

  RunContext& context_;
  const RunOptions& options_;
  const ChainStep& step_;
  RunEnds* ends_;
  const Operation& operation_;
  RunReport& report_;
  std::vector<std::optional<TensorReader>> inputs_;
  DeviceChoice devices_;
  Target target_;
  bool values_checked_ = true;
  std::optional<Error> beyond_kernels_;  // Why only the reference can take these values.
  std::vector<std::optional<TensorReader>> expected_;
  std::vector<TensorOutput> outputs_;  // Of the last step.
};

void note_warnings(std::span<const TensorSource> sources, const RunOptions& options) {
  for (const TensorSource& source : sources) {
    if (!source.warning.empty()) options.on_note(source.warning);
  }
}

}  // namespace

double RunReport::kernel_seconds() const {
  double seconds = kernel.seconds;
  for (const RunReport& step : earlier) seconds += step.kernel.seconds;
  return seconds;
}

CaseStatus RunReport::verdict() const {
  CaseStatus worst = write_faults.empty() ? CaseStatus::passed : CaseStatus::failed;
  for (const Check& check : checks) worst = std::max(worst, status_of(check.comparison));
  for (const RunReport& step : earlier) worst = std::max(worst, step.verdict());
  return worst;
}

RunReport run_chain(Request request, const DeviceChoice& devices, const RunOptions& options) {
  const std::vector<std::string> goldens = ask_for_outputs(request, options);
  const Chain chain(request, options.dry_run);
  std::optional<RunEnds> ends;
  if (chain.last() != nullptr) ends.emplace(request, chain, *chain.last(), goldens, options);

  RunContext context{devices, options};
  std::vector<RunReport> reports;
  chain.walk([&](const ChainStep& step) {
    if (step.is_last && !ends) ends.emplace(request, chain, step.request, goldens, options);
    note_warnings(step.request.sources, options);
    if (step.is_last) note_warnings(ends.value().goldens(), options);
    RunReport& report = reports.emplace_back(RunReport{
        .operation = step.request.operation, .members = step.request.members, .dry_run = options.dry_run});
    for (const TensorSource& source : step.request.sources) report.input_names.push_back(source.name);
    if (options.dry_run && devices.is_default()) return std::vector<Value>();
    StepRun run(context, step, step.is_last ? &ends.value() : nullptr, report);
    if (!options.dry_run) return run.run();
    run.plan();
    return std::vector<Value>();
  });
  context.end_sessions();

  RunReport report = std::move(reports.back());
  reports.pop_back();
  report.earlier = std::move(reports);
  report.output_paths = ends.value().paths();
  report.takes_standard_output = !options.dry_run && ends.value().files().takes_standard_output();
  report.phases = context.phases;
  report.check_seconds = context.check_seconds;
  report.total_seconds = options.since_start.seconds();
  return report;
}

}  // namespace tensorop

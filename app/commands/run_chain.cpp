// `run` with --then. Each step is planned as a command of its own would be, so the bits are the same.

#include "backend/cache_folder.hpp"
#include "commands/run.hpp"
#include "harness/cases/chain.hpp"
#include "harness/cases/tuning_store.hpp"
#include "harness/compare/check.hpp"
#include "io/tensor_output.hpp"
#include "ops/registry.hpp"
#include "runtime/memory.hpp"
#include "runtime/session.hpp"

namespace tensorop {
namespace {

class ChainRun {
 public:
  explicit ChainRun(const RunArguments& arguments)
      : arguments_(arguments),
        steps_(arguments.earlier),
        devices_(arguments.device.options),
        max_memory_(arguments.device.options.max_memory.value_or(default_max_memory())),
        spool_(std::make_shared<Spool>(MemoryShares(max_memory_).spool)),
        sessions_({spool_, print_note}),
        tuning_(arguments.device.options.use_cache ? cache_folder() : "") {
    for (Request& step : steps_) {
      find_operator(step.op);
      step.seed = arguments.seed.value_or(0);
      std::ranges::move(files_named(step), std::back_inserter(files_));
    }
    find_operator(arguments.request.op);
    opened_ = open_steps(steps_, arguments.dry_run);
    const Operation& before = opened_.back().operation;
    if (arguments.dry_run || !before.has_late_extents) open_last(before.outputs.front());
  }

  ExitCode run() {
    RunReport report;
    std::vector<RunReport> earlier;
    for (std::size_t index = 0; index <= steps_.size(); ++index) {
      if (index == opened_.size() && index < steps_.size())
        opened_.push_back(open_step(steps_, index, carried_.front().info()));
      if (index == steps_.size() && !last_) open_last(carried_.front().info());
      if (index > 0) earlier.push_back(report);
      try {
        report = run_step(index);
      } catch (const Error& error) {
        throw naming_step(error, index);
      }
    }
    CheckedRun& last = last_.value();
    report.earlier = std::move(earlier);
    report.output_paths = last.output_paths();
    if (!arguments_.dry_run) save(last, report);
    report.total_seconds = total_.seconds();
    return finish_run(arguments_, last, report);
  }

 private:
  void open_last(const TensorInfo& before) try {
    last_ = check_run(arguments_, result_of_step(steps_.size() - 1, before), files_);
  } catch (const Error& error) {
    throw naming_step(error, steps_.size());
  }

  RunReport run_step(std::size_t index) {
    const bool is_last = index == steps_.size();
    const OpenRequest& request = is_last ? last_.value().request : opened_[index];
    const Operation& operation = request.operation;
    RunReport report{.operation = operation, .dry_run = arguments_.dry_run};
    for (const TensorSource& source : request.sources) report.input_names.push_back(source.name);
    if (arguments_.dry_run && arguments_.device.given.empty()) return report;

    Stopwatch watch;
    std::vector<Value> inputs(carried_.begin(),
                              carried_.begin() + std::min<std::ptrdiff_t>(std::ssize(carried_), 1));
    for (std::size_t i = inputs.size(); i < request.sources.size() && !arguments_.dry_run; ++i)
      inputs.emplace_back(open_reader(request.sources[i], *spool_));
    phases_.load += watch.lap();
    const bool may_take_reference = !arguments_.verify && !arguments_.device.options.require_gpu;
    const Target target =
        devices_.choose(arguments_.device.names().front(), operation,
                        may_take_reference ? ReferenceFallback::allowed : ReferenceFallback::forbidden);
    phases_.setup += watch.lap();
    report.device = target.info;
    const std::string candidate = tuning_.find(target.info, operation);
    if (arguments_.dry_run) {
      report.kernels = planned_kernels(target.info, operation, candidate);
      return report;
    }
    Session& session = sessions_.on(target);
    if (!used_.empty() && &session != latest_) inputs.front() = inputs.front().reader();
    used_.insert(latest_ = &session);
    Executable executable = session.prepare(operation, inputs, {.candidate = candidate});
    report.kernel = executable.run();
    report.kernels = executable.kernels();
    report.shards = executable.shards();
    if (executable.has_wanted_candidate()) report.stored_tuning = executable.candidate();
    carried_ = executable.outputs();
    check(std::move(inputs), is_last ? last_.value().expected : std::span<const TensorSource>(), report);
    if (!is_last) report.operation.outputs.front() = carried_.front().info();
    return report;
  }

  // From the inputs that the device had, so that an error does not spread.
  void check(std::vector<Value> inputs, std::span<const TensorSource> expected, RunReport& report) {
    if (!arguments_.verify && expected.empty()) return;
    const Stopwatch watch;
    Check check(report.operation, std::move(inputs),
                {.stated = arguments_.tolerance, .max_memory = max_memory_});
    for (int output = 0; output < std::ssize(carried_); ++output) {
      const Value& actual = carried_[output];
      if (arguments_.verify)
        report.checks.push_back({"verify", output, "ref", check.against_reference(output, actual)});
      if (output < std::ssize(expected))
        report.checks.push_back(
            {"expect", output, expected[output].name,
             check.against_golden(output, actual, open_reader(expected[output], *spool_))});
    }
    check_seconds_ += watch.seconds();
  }

  void save(CheckedRun& last, RunReport& report) {
    std::vector<TensorOutput> outputs;
    for (const Value& value : carried_)
      value.save(outputs.emplace_back(last.start_output(outputs.size(), value.info(), *spool_)).store());
    const Stopwatch watch;
    for (TensorOutput& output : outputs) output.finish();
    last.files.commit();
    if (!last.files.empty()) phases_.save += watch.seconds();
    for (const TensorOutput& output : outputs) report.outputs.push_back(output.reader());
    report.phases = phases_;
    for (const Session* session : used_) report.phases += session->phases();
    report.check_seconds = check_seconds_;
  }

  Stopwatch total_;
  const RunArguments& arguments_;
  std::vector<Request> steps_;  // But the last.
  std::vector<std::filesystem::path> files_;
  std::vector<OpenRequest> opened_;
  std::optional<CheckedRun> last_;
  Devices devices_;
  std::int64_t max_memory_;
  std::shared_ptr<Spool> spool_;
  Sessions sessions_;
  TuningStore tuning_;
  std::set<const Session*> used_;
  const Session* latest_ = nullptr;
  std::vector<Value> carried_;  // The latest step's outputs.
  Phases phases_;
  double check_seconds_ = 0;
};

}  // namespace

ExitCode run_chain(const RunArguments& arguments) {
  return ChainRun(arguments).run();
}

}  // namespace tensorop

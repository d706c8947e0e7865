// The steps of `run` in turn, of which there is one unless --then adds more.

#include "harness/execute/chain.hpp"
#include "harness/runners/chain_run.hpp"
#include "ops/registry.hpp"

namespace tensorop {
namespace {

class ChainRun {
 public:
  explicit ChainRun(const RunArguments& arguments) : arguments_(arguments), steps_(arguments.earlier) {
    for (Request& step : steps_) {
      find_operator(step.op);
      step.seed = arguments.seed.value_or(0);
      std::ranges::move(files_named(step), std::back_inserter(files_));
    }
    if (steps_.empty()) {
      last_ = check_run(arguments);
      return;
    }
    find_operator(arguments.request.op);
    opened_ = open_steps(steps_, arguments.dry_run);
    for (const OpenRequest& step : opened_) std::ranges::for_each(step.sources, note_warning);
    const Operation& before = opened_.back().operation;
    if (arguments.dry_run || !before.has_late_extents) open_last(before.outputs.front());
  }

  ExitCode run() {
    RunReport report = run_steps();
    report.output_paths = last_.value().output_paths();
    report.total_seconds = total_.seconds();
    return finish_run(arguments_, last_.value(), report);
  }

 private:
  void open_last(const TensorInfo& before) try {
    last_ = check_run(arguments_, result_of_step(steps_.size() - 1, before), files_);
  } catch (const Error& error) {
    throw naming_step(error, steps_.size());
  }

  // A step after one whose shape depends on the data is opened only now.
  RunStep step_at(std::size_t index, const std::optional<Value>& carried) {
    if (index < steps_.size()) {
      if (index == opened_.size()) opened_.push_back(open_step(steps_, index, carried.value().info()));
      return {opened_[index], index == 0};
    }
    if (!last_) open_last(carried.value().info());
    return {last_.value().request, index == 0, &last_.value()};
  }

  RunReport run_steps() {
    RunContext context(arguments_, total_);
    std::optional<Value> carried;
    std::vector<RunReport> reports;
    for (std::size_t index = 0; index <= steps_.size(); ++index) {
      const RunStep step = step_at(index, carried);
      RunReport& report =
          reports.emplace_back(RunReport{.operation = step.request.operation, .dry_run = arguments_.dry_run});
      for (const TensorSource& source : step.request.sources) report.input_names.push_back(source.name);
      try {
        if (arguments_.dry_run) {
          plan_step(context, step, report);
        } else {
          execute_step(context, step, carried, report);
        }
      } catch (const Error& error) {
        if (steps_.empty()) throw;
        throw naming_step(error, index);
      }
    }
    context.end_sessions();
    RunReport report = std::move(reports.back());
    reports.pop_back();
    report.earlier = std::move(reports);
    report.phases = context.phases;
    report.check_seconds = context.check_seconds;
    return report;
  }

  Stopwatch total_;
  const RunArguments& arguments_;
  std::vector<Request> steps_;  // But the last.
  std::vector<std::filesystem::path> files_;
  std::vector<OpenRequest> opened_;
  std::optional<CheckedRun> last_;
};

}  // namespace

ExitCode run_chain(const RunArguments& arguments) {
  return ChainRun(arguments).run();
}

}  // namespace tensorop

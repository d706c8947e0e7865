#include "harness/bench/latency.hpp"

#include "harness/compare/compare_report.hpp"
#include "runtime/pass.hpp"
#include "tensor/stopwatch.hpp"

namespace tensorop {
namespace {

class PassRecorder final : public Visitor {
 public:
  PassRecorder(Pass& pass, CallRunner calls) : pass_(pass), calls_(std::move(calls)) {}

  std::vector<Value> compute(const Node& /*node*/, const Call& call) override {
    const Stopwatch watch;
    pass_.add_waits();
    const CallOutcome outcome = calls_.run(call);
    const bool varies = call.draws || std::ranges::any_of(call.inputs, [&](const Value& input) {
                          return pass_.varies(input);
                        });
    if (!varies || call.reads_only_shapes || call.operation.only_reshapes) {
      seconds_on_constants += watch.seconds();
    } else {
      pass_.add_call({call.operation, outcome.candidate, outcome.plan, outcome.place != Place::device},
                     call.inputs, outcome.outputs);
    }
    return outcome.outputs;
  }

  double seconds_on_constants = 0;

 private:
  Pass& pass_;
  CallRunner calls_;
};

void require_same_results(const Pass& pass, std::span<const TensorReader> expected) {
  const std::vector<Value> results = pass.results();
  for (std::size_t i = 0; i < results.size(); ++i) {
    const Comparison comparison = compare(results[i].reader(), expected[i], {});
    if (comparison.match()) continue;
    throw Error(ExitCode::mismatch,
                fmt::format("output {} of a whole pass is not what its operations give one by one: {}", i + 1,
                            comparison_text(comparison)));
  }
}

Latency time_pass(Pass& pass, std::span<const Value> results, const DeviceInfo& device) {
  std::vector<TensorReader> expected;
  for (const Value& result : results) expected.push_back(result.reader());
  const Stopwatch watch;
  pass.finish(results);
  Latency latency{.prepare = watch.seconds(), .segments = pass.segments()};

  // A pass on a software device can take minutes.
  const Budget budget{.fewest_samples = pass.run(false).host_seconds > 1 ? 1U : 5U};
  std::vector<KernelTime> walls;
  const auto run = [&](bool hold) {
    const KernelTime time = pass.run(hold);
    if (!time.queue_held) walls.push_back({time.host_seconds, Timer::host, time.host_seconds});
    return time;
  };
  latency.timing = sample({std::bind_front(run, true), 0, clock_warm_up(device)}, budget);
  if (latency.timing.queue_held) sample({std::bind_front(run, false)}, budget);
  latency.launches = pass.launches();
  latency.wall = summarize(walls).median;
  require_same_results(pass, expected);
  return latency;
}

}  // namespace

Latency measure_latency(ModelSetup& setup, ModelRunner& runner, const Target& target) {
  Interpreter interpreter = setup.another_interpreter();
  Pass pass(runner.session(target), runner.host());
  for (const Port& port : runner.model().graph.inputs) {
    const std::optional<ModelValue>& held = interpreter.held(port.slot);
    for (const NamedValue& input :
         held && !held->constant ? tensors_in(port.name, *held) : std::vector<NamedValue>())
      pass.add_input(input.value);
  }
  PassRecorder recorder(pass, runner.calls_on(target));
  runner.drive(interpreter, recorder);
  std::vector<Value> results;
  for (const NamedValue& result : interpreter.results()) results.push_back(result.value);
  // Its weights would stay on the device beside their packed copies.
  interpreter = setup.another_interpreter();
  Latency latency = time_pass(pass, results, target.info);
  latency.prepare += recorder.seconds_on_constants;
  return latency;
}

Latency measure_latency(const Chain& chain, const Target& target, const Target& host,
                        const KernelSelection& kernels) {
  Session device(target);
  Session reference(host);
  Pass pass(device, reference);
  std::vector<Value> results;
  chain.walk([&](const ChainStep& step) {
    Job job = step.job(step.load(), {});
    job.keeps_uploads = true;
    for (const Value& input : std::span(job.inputs()).subspan(step.first_named())) pass.add_input(input);
    if (job.operation().only_reshapes) return results = device.apply(job.operation(), job.inputs());
    const Outcome outcome = execute(device, job, kernels, {.timed = false});
    pass.add_call({job.operation(), outcome.candidate, outcome.plan}, job.inputs(), outcome.outputs);
    return results = outcome.outputs;
  });
  return time_pass(pass, results, target.info);
}

}  // namespace tensorop

#include <algorithm>
#include <set>

#include "backend/cache_folder.hpp"
#include "backend/device.hpp"
#include "harness/models/device_run.hpp"
#include "harness/runners/model_expectations.hpp"
#include "harness/runners/model_outputs.hpp"
#include "plan/if_supported.hpp"
#include "report/model_run_report.hpp"
#include "runtime/memory.hpp"

namespace tensorop {
namespace {

class ModelExecution {
 public:
  explicit ModelExecution(const RunArguments& arguments)
      : arguments_(arguments),
        model_(load_runnable(arguments.request.op)),
        inputs_(arguments.model.open(model_, arguments.request.inputs, arguments.seed)),
        expected_(model_, arguments, inputs_.files),
        read_(inputs_.files),
        devices_(arguments.device.options),
        spool_(MemoryShares(reference_of(devices_).info.max_memory).spool),
        progress_(!arguments.report.quiet),
        report_{.model = model_,
                .inputs = inputs_,
                .dry_run = arguments.dry_run,
                .verified = arguments.verify,
                .narrow = arguments.narrow,
                .dump = arguments.dump} {}

  ExitCode run() {
    readers_ = open_readers(inputs_, spool_);
    Interpreter start = start_interpreter(model_, inputs_, readers_, spool_);
    const InferredShapes inferred = checked_shapes(model_, start);
    if (!inferred.errors.empty()) throw Error(inferred.errors.front());
    ModelOutputs outputs(model_, arguments_, read_, inferred);
    for (std::size_t i = 0; i < inferred.outputs.size(); ++i) {
      const Port& port = model_.graph.outputs[i];
      report_.outputs.push_back(
          {port.name, port.is_sequence ? std::nullopt : inferred.outputs[i], outputs.path_of(port.slot)});
    }
    report_.phases.load = total_.seconds();
    if (!arguments_.dry_run || !arguments_.device.given.empty()) {
      const Stopwatch watch;
      ModelRunner runner(model_, {choose_device()}, reference_of(devices_), options());
      runner.require_support(inferred);
      report_.device = runner.targets().front().info;
      report_.phases.setup = watch.seconds();
      if (!arguments_.dry_run) execute(runner, start, inferred, outputs);
    }
    progress_.clear();
    report_.total_seconds = total_.seconds();
    print_model_run_report(report_console(!arguments_.dry_run && outputs.takes_standard_output()), report_,
                           arguments_.report);
    return exit_code_for(report_.verdict(), arguments_.allow_unsupported);
  }

 private:
  static Model load_runnable(const std::string& path) {
    Model model = load_model(path);
    require_runnable(model);
    return model;
  }

  Target choose_device() {
    const std::string name = arguments_.device.names().front();
    if (name != "auto" || arguments_.verify || arguments_.device.options.require_gpu)
      return devices_.find(name);
    return if_supported([&] { return devices_.find(name); }).value_or(reference_of(devices_));
  }

  ModelOptions options() {
    ModelOptions options = model_options(arguments_.device, progress_);
    if (arguments_.device.options.use_cache && arguments_.candidate.empty())
      options.tuning = TuningStore(cache_folder());
    options.allow_unsupported = arguments_.allow_unsupported;
    options.narrow = arguments_.narrow;
    return options;
  }

  void take(Slot slot, const Value& value, ModelOutputs& outputs) {
    const std::string& name = model_.values[slot].name;
    const bool is_result = std::ranges::count(model_.graph.outputs, slot, &Port::slot) > 0;
    const bool has_file = std::ranges::count(outputs.slots(), slot) > 0;
    if (value.info().absent && (has_file || !is_result)) {
      throw bad_input(
          "'{}' is a sequence, or an optional value that holds nothing; wanted a tensor for -o and --expect",
          printable(name, 200));
    }
    if (value.info().absent) return;
    outputs.save(slot, value, spool_);
    if (has_file && !is_result) report_.outputs.push_back({name, value.info(), outputs.path_of(slot)});
    expected_.keep(slot, {{name, value}}, true);
  }

  /// Lists a sequence as its tensors.
  void take_results(Interpreter& interpreter, ModelOutputs& outputs) {
    std::vector<ModelRunReport::Output> listed;
    for (const Port& port : model_.graph.outputs) {
      const ModelValue held = interpreter.held(port.slot).value();
      const std::vector<NamedValue> tensors = tensors_in(port.name, held);
      for (const auto& [name, value] : tensors) {
        ModelRunReport::Output& output =
            listed.emplace_back(ModelRunReport::Output{name, value.info(), outputs.path_of(port.slot)});
        if (output.path.empty() && !arguments_.report.json && !arguments_.report.quiet)
          output.values = value.reader();
        if (held.elements && std::ranges::count(model_.graph.inputs, port.slot, &Port::slot) == 0)
          outputs.dump(name, value);
      }
      if (held.value.info().absent) expected_.keep(port.slot, tensors, false);
    }
    listed.insert(listed.end(), report_.outputs.begin() + std::ssize(model_.graph.outputs),
                  report_.outputs.end());
    report_.outputs = std::move(listed);
  }

  void execute(ModelRunner& runner, Interpreter& start, const InferredShapes& inferred,
               ModelOutputs& outputs) {
    const Target& target = runner.targets().front();
    if (arguments_.verify && target.device == nullptr && !arguments_.narrow)
      print_note("--verify on ref compares the reference with itself");
    runner.compile(inferred);
    // Values of its own, so that `start` does not keep the inputs' buffers on the device.
    Interpreter interpreter = start_interpreter(model_, inputs_, readers_, spool_);
    for (std::size_t i = 0; i < readers_.size(); ++i) outputs.dump(inputs_.inputs[i].port.name, readers_[i]);
    std::set<Slot> asked;
    for (const Slot slot : outputs.slots()) asked.insert(slot);
    for (const Slot slot : expected_.slots()) asked.insert(slot);
    // Inputs and initialisers are there from the start.
    for (const Slot slot : asked) {
      if (const std::optional<Value> value = interpreter.value(slot)) take(slot, *value, outputs);
    }
    DeviceRun run(runner, interpreter);
    if (arguments_.verify) run.verify(arguments_.tolerance, start);
    run.on_value = [&](Slot slot, const Value& value) {
      outputs.dump(model_.values[slot].name, value);
      if (asked.contains(slot)) take(slot, value, outputs);
    };
    runner.drive(interpreter, run);

    take_results(interpreter, outputs);
    outputs.commit(interpreter.results());
    constexpr double default_min_snr = 20;
    const std::vector<Closeness> to_reference = run.judge_outputs(
        arguments_.narrow ? arguments_.min_snr.value_or(default_min_snr) : arguments_.min_snr);
    for (std::size_t i = 0; i < to_reference.size(); ++i) report_.outputs[i].to_reference = to_reference[i];
    report_.checks = expected_.check(runner, start);
    report_.nodes = run.results();
    report_.losses = run.losses();
    report_.dumped = outputs.dumped();
    report_.peak_bytes = runner.session(target).peak_bytes();
    report_.phases += runner.session(target).phases();
    report_.phases.compile += runner.compile_seconds();
  }

  Stopwatch total_;
  const RunArguments& arguments_;
  Model model_;
  ModelInputs inputs_;
  ModelExpectations expected_;
  FilesRead read_;
  Devices devices_;
  Spool spool_;
  std::vector<TensorReader> readers_;
  Progress progress_;
  ModelRunReport report_;
};

}  // namespace

ExitCode run_model(const RunArguments& arguments) {
  refuse_with_model(!arguments.request.params.empty(), "-p");
  refuse_with_model(!arguments.candidate.empty() && arguments.candidate != "default", "--candidate");
  if (arguments.min_snr && !arguments.verify)
    throw bad_input("--min-snr judges what --verify measures; give both");
  if (arguments.tolerance.any() && !arguments.verify && arguments.expect.empty())
    print_note("a tolerance was given, but nothing is checked without --verify or --expect");
  return ModelExecution(arguments).run();
}

}  // namespace tensorop

#include <algorithm>
#include <set>

#include "backend/cache_folder.hpp"
#include "backend/device.hpp"
#include "commands/model_outputs.hpp"
#include "harness/models/device_run.hpp"
#include "harness/models/drift.hpp"
#include "plan/if_supported.hpp"
#include "report/model_run_report.hpp"
#include "runtime/memory.hpp"

namespace tensorop {
namespace {

/// Each --expect: NAME=TENSOR, an archive or a folder by its members' names, or a tensor for the next output.
std::map<Slot, TensorSource> open_expected(const Model& model, const RunArguments& arguments,
                                           std::vector<std::filesystem::path>& files) {
  std::map<Slot, TensorSource> expected;
  const std::vector<Port>& outputs = model.graph.outputs;
  const auto add = [&](Slot slot, const TensorSource& source) {
    if (!expected.emplace(slot, source).second)
      throw bad_input("--expect gives '{}' twice", printable(model.values[slot].name, 200));
  };
  const auto open = [&](const std::string& text) {
    if (const auto file = source_file(text)) files.push_back(*file);
    return open_source(text, {.seed = arguments.seed.value_or(0)});
  };
  std::size_t next = 0;
  for (const std::string& text : arguments.expect) {
    std::error_code error;
    if (const auto named = split_named(model, text)) {
      add(named->first, open(named->second));
    } else if ((is_archive_name(text) && source_file(text) == text) ||
               std::filesystem::is_directory(text, error)) {
      const NamedSources members = open_named_tensors(text, files);
      for (const Port& port : outputs) {
        if (!members.contains(port.name))
          throw bad_input("--expect {} has no member for the output '{}'", text, printable(port.name, 200));
        expected.emplace(port.slot, members.at(port.name));
      }
    } else if (next < outputs.size()) {
      add(outputs[next++].slot, open(text));
    } else {
      throw bad_input("--expect {} is one too many: {} has {} outputs", text, model.path, next);
    }
  }
  return expected;
}

class ModelExecution {
 public:
  explicit ModelExecution(const RunArguments& arguments)
      : arguments_(arguments),
        model_(load_runnable(arguments.request.op)),
        inputs_(arguments.model.open(model_, arguments.request.inputs, arguments.seed)),
        expected_(open_expected(model_, arguments, inputs_.files)),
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
    Walk start = start_walk(model_, inputs_, spool_);
    const Outlook outlook = checked_outlook(model_, start, devices_);
    if (!outlook.errors.empty()) throw Error(outlook.errors.front());
    ModelOutputs outputs(model_, arguments_, read_, outlook);
    for (std::size_t i = 0; i < outlook.outputs.size(); ++i) {
      const Port& port = model_.graph.outputs[i];
      report_.outputs.push_back({port.name, outlook.outputs[i], outputs.path_of(port.slot)});
    }
    report_.phases.load = total_.seconds();
    if (!arguments_.dry_run || !arguments_.device.given.empty()) {
      const Stopwatch watch;
      ModelRunner runner(model_, {choose_device()}, reference_of(devices_), options());
      runner.require_support(outlook);
      report_.device = runner.targets().front().info;
      report_.phases.setup = watch.seconds();
      if (!arguments_.dry_run) execute(runner, start, outlook, outputs);
    }
    progress_.clear();
    report_.total_seconds = total_.seconds();
    print_model_run_report(report_console(!arguments_.dry_run && outputs.takes_standard_output()), report_,
                           arguments_.report);
    return report_.checks_held() ? ExitCode::ok : ExitCode::mismatch;
  }

 private:
  static Model load_runnable(const std::string& path) {
    Model model = load_model(path);
    require_no_obstacles(model);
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
    outputs.save(slot, value, spool_);
    const std::vector<Port>& results = model_.graph.outputs;
    if (std::ranges::count(outputs.slots(), slot) > 0 && std::ranges::count(results, slot, &Port::slot) == 0)
      report_.outputs.push_back({model_.values[slot].name, value.info(), outputs.path_of(slot)});
    if (!expected_.contains(slot)) return;
    const TensorReader golden = open_reader(expected_.at(slot), spool_);
    report_.checks.push_back({model_.values[slot].name, expected_.at(slot).name,
                              compare_after_many_layers(value.reader(), golden, arguments_.tolerance),
                              closeness_of(value.reader(), golden)});
  }

  void execute(ModelRunner& runner, Walk& start, const Outlook& outlook, ModelOutputs& outputs) {
    const Target& target = runner.targets().front();
    if (arguments_.verify && target.device == nullptr && !arguments_.narrow)
      print_note("--verify on ref compares the reference with itself");
    runner.compile(outlook);
    // Values of its own, so that `start` does not keep the inputs' buffers on the device.
    Walk walk(model_, spool_, inputs_.seed);
    for (const ModelInputs::Input& input : inputs_.inputs) {
      const Value value = start.value(input.port.slot)->reader();
      walk.set_input(input.port.slot, value);
      outputs.dump(input.port.slot, value);
    }
    std::set<Slot> asked;
    for (const Slot slot : outputs.slots()) asked.insert(slot);
    for (const auto& [slot, source] : expected_) asked.insert(slot);
    // Inputs and initialisers are there from the start.
    for (const Slot slot : asked) {
      if (const std::optional<Value> value = walk.value(slot)) take(slot, *value, outputs);
    }
    DeviceRun run(runner, walk, arguments_.verify ? std::optional(arguments_.tolerance) : std::nullopt);
    run.on_value = [&](Slot slot, const Value& value) {
      outputs.dump(slot, value);
      if (asked.contains(slot)) take(slot, value, outputs);
    };
    runner.drive(walk, run);

    std::vector<Value> results;
    for (const Port& port : model_.graph.outputs) results.push_back(walk.value(port.slot).value());
    const std::vector<Value> whole =
        arguments_.verify ? reference_outputs(runner, start) : std::vector<Value>();
    for (std::size_t i = 0; i < results.size(); ++i) {
      ModelRunReport::Output& output = report_.outputs[i];
      output.info = results[i].info();
      if (output.path.empty() && !arguments_.report.json && !arguments_.report.quiet)
        output.values = results[i].reader();
      if (arguments_.verify) output.to_reference = closeness_of(results[i].reader(), whole[i].reader());
    }
    outputs.commit(results);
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
  std::map<Slot, TensorSource> expected_;
  FilesRead read_;
  Devices devices_;
  Spool spool_;
  Progress progress_;
  ModelRunReport report_;
};

}  // namespace

ExitCode run_model(const RunArguments& arguments) {
  refuse_with_model(!arguments.request.params.empty(), "-p");
  refuse_with_model(!arguments.candidate.empty() && arguments.candidate != "default", "--candidate");
  const StatedTolerance& stated = arguments.tolerance;
  if ((stated.atol || stated.rtol || stated.ulp) && !arguments.verify && arguments.expect.empty())
    print_note("a tolerance was given, but nothing is checked without --verify or --expect");
  return ModelExecution(arguments).run();
}

}  // namespace tensorop

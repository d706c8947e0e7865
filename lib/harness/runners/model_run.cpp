#include "harness/runners/model_run.hpp"

#include <algorithm>
#include <set>

#include "harness/models/model_setup.hpp"
#include "harness/runners/model_outputs.hpp"
#include "tensor/text.hpp"

namespace tensorop {
namespace {

class ModelRun {
 public:
  ModelRun(const Model& model, const ModelInputs& inputs, const Request& request, const DeviceChoice& devices,
           const RunOptions& options, const ModelRunOptions& more)
      : model_(model),
        options_(options),
        more_(more),
        files_(inputs.files),
        expected_(model, inputs,
                  {options.expect, options.tolerance, request.seed, more.forms, devices.reference()}, files_),
        setup_(model, inputs, devices),
        report_{.model = model,
                .inputs = inputs,
                .dry_run = options.dry_run,
                .verified = options.verify,
                .narrow = more.nodes.narrow,
                .dump = more.dump} {}

  ModelRunReport run(const Request& request, bool names_a_device) {
    report_.archives = expected_.records();
    for (const MemberRecord& record : report_.archives)
      std::ranges::for_each(record.notes(), options_.on_note);
    const InferredShapes& inferred = setup_.shapes();
    if (!inferred.errors.empty()) throw Error(inferred.errors.front());
    ModelOutputs outputs(model_, options_.outputs, more_.dump, options_.output_files(request, files_),
                         inferred);
    for (std::size_t i = 0; i < inferred.outputs.size(); ++i) {
      const Port& port = model_.graph.outputs[i];
      report_.outputs.push_back(
          {port.name, port.is_sequence ? std::nullopt : inferred.outputs[i], outputs.path_of(port.slot)});
    }
    report_.phases.load = options_.since_start.seconds();
    if (!options_.dry_run || names_a_device) {
      const Stopwatch watch;
      if (more_.fuse) setup_.fuse(asked_slots(outputs), report_.narrow.has_value());
      report_.fused = setup_.fused();
      ModelRunner& runner = options_.dry_run ? setup_.choose_devices(more_.nodes, options_.if_none_can())
                                             : setup_.start(more_.nodes, options_.if_none_can());
      report_.device = runner.targets().front().info;
      report_.phases.setup = watch.seconds() - runner.compile_seconds();
      if (!options_.dry_run) run_nodes(runner, outputs);
    }
    report_.takes_standard_output = !options_.dry_run && outputs.takes_standard_output();
    report_.total_seconds = options_.since_start.seconds();
    return report_;
  }

 private:
  [[nodiscard]] std::set<Slot> asked_slots(const ModelOutputs& outputs) const {
    std::set<Slot> asked;
    for (const Slot slot : outputs.slots()) asked.insert(slot);
    for (const Slot slot : expected_.slots()) asked.insert(slot);
    return asked;
  }

  // In the layout that the file gives it, whichever a group has.
  void dump(Slot slot, const Value& value, ModelOutputs& outputs) const {
    if (!setup_.fused() || value.info().absent) return outputs.dump(setup_.model().values[slot].name, value);
    if (more_.dump.empty()) return;
    for (const auto& [original, source] : original_values(*setup_.fused(), slot, value))
      outputs.dump(source.name, source.load());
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
    outputs.save(slot, value, setup_.spool());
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
        if (output.path.empty() && more_.keeps_values) output.values = value.reader();
        if (held.elements && std::ranges::count(model_.graph.inputs, port.slot, &Port::slot) == 0)
          outputs.dump(name, value);
      }
      if (held.value.info().absent) expected_.keep(port.slot, tensors, false);
    }
    listed.insert(listed.end(), report_.outputs.begin() + std::ssize(model_.graph.outputs),
                  report_.outputs.end());
    report_.outputs = std::move(listed);
  }

  void run_nodes(ModelRunner& runner, ModelOutputs& outputs) {
    const Target& target = runner.targets().front();
    if (options_.verify && target.device == nullptr && !report_.narrow)
      options_.on_note("--verify on ref compares the reference with itself");
    // The checks start from this one later, so it must not keep the inputs' buffers on the device.
    const Interpreter& start = setup_.interpreter();
    Interpreter interpreter = setup_.another_interpreter();
    for (std::size_t i = 0; i < setup_.inputs().size(); ++i)
      outputs.dump(report_.inputs.inputs[i].port.name, setup_.inputs()[i]);
    const std::set<Slot> asked = asked_slots(outputs);
    // Inputs and initialisers are there from the start.
    for (const Slot slot : asked) {
      if (const std::optional<Value> value = interpreter.value(slot)) take(slot, *value, outputs);
    }
    DeviceRun run(runner, interpreter);
    if (options_.verify) run.verify(options_.tolerance, start);
    // A narrow run is judged by its outputs' SNR.
    if (options_.verify && more_.fuse && !report_.narrow) run.verify_groups(setup_);
    run.on_value = [&](Slot slot, const Value& value) {
      dump(slot, value, outputs);
      if (asked.contains(slot)) take(slot, value, outputs);
    };
    if (!more_.dump.empty()) run.on_inner_value = std::bind_front(&ModelOutputs::dump_inner, &outputs);
    runner.drive(interpreter, run);

    take_results(interpreter, outputs);
    outputs.commit(interpreter.results());
    constexpr double default_min_snr = 20;
    const std::vector<Closeness> to_reference =
        run.judge_outputs(report_.narrow ? more_.min_snr.value_or(default_min_snr) : more_.min_snr);
    for (std::size_t i = 0; i < to_reference.size(); ++i) report_.outputs[i].to_reference = to_reference[i];
    report_.checks = expected_.check(more_.fuse ? setup_.original_runner() : runner, setup_);
    report_.nodes = run.results();
    report_.losses = run.losses();
    report_.dumped = outputs.dumped();
    report_.peak_bytes = runner.session(target).peak_bytes();
    report_.phases += runner.session(target).phases();
    report_.phases.compile += runner.compile_seconds();
  }

  const Model& model_;
  const RunOptions& options_;
  const ModelRunOptions& more_;
  std::vector<std::filesystem::path> files_;  // All that is read.
  ModelExpectations expected_;
  ModelSetup setup_;
  ModelRunReport report_;
};

}  // namespace

std::int64_t ModelRunReport::count(CaseStatus status) const {
  return std::ranges::count(nodes, status, &CaseResult::status);
}

CaseStatus ModelRunReport::nodes_verdict() const {
  if (count(CaseStatus::failed) > 0) return CaseStatus::failed;
  return count(CaseStatus::inconclusive) > 0 ? CaseStatus::inconclusive : CaseStatus::passed;
}

CaseStatus ModelRunReport::verdict() const {
  CaseStatus worst = nodes_verdict();
  for (const OutputCheck& check : checks) worst = std::max(worst, status_of(check.comparison));
  return worst;
}

ModelRunReport run_model(const Model& model, const ModelInputs& inputs, const Request& request,
                         const DeviceChoice& devices, const RunOptions& options,
                         const ModelRunOptions& more) {
  return ModelRun(model, inputs, request, devices, options, more).run(request, !devices.is_default());
}

}  // namespace tensorop

#include "harness/runners/onnx_folders.hpp"

#include <algorithm>
#include "fusion/fused_model.hpp"

#include "harness/compare/check.hpp"
#include "harness/compare/compare_report.hpp"
#include "harness/models/carried_bounds.hpp"
#include "harness/models/saved_calls.hpp"
#include "io/formats/onnx_tensor.hpp"
#include "model/inputs.hpp"
#include "tensor/stopwatch.hpp"
#include "tensor/text.hpp"

namespace tensorop {

struct PortFile {
  Port port;
  PortSources sources;
};

namespace {

namespace fs = std::filesystem;

// Those of ONNX's own runner.
Tolerance onnx_tolerance(DType type) {
  return {.atol = 1e-7, .rtol = type == DType::bf16 ? 0x1p-6 : 1e-3};
}

// Links are followed one level only, so that a loop of them ends.
std::vector<fs::path> folders_in(const fs::path& folder) {
  std::vector<fs::path> folders;
  std::error_code error;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, error)) {
    if (entry.is_directory(error) &&
        (!entry.is_symlink(error) || fs::exists(entry.path() / "model.onnx", error)))
      folders.push_back(entry.path());
  }
  std::ranges::sort(folders);
  return folders;
}

/// The files PREFIX_0.pb, PREFIX_1.pb... of a set, each with the port that it names or else the next.
std::vector<PortFile> open_numbered(const fs::path& set, std::string_view prefix,
                                    const std::vector<Port>& ports) {
  std::vector<PortFile> found;
  std::error_code error;
  for (fs::path path; fs::exists(path = set / fmt::format("{}_{}.pb", prefix, found.size()), error);) {
    if (found.size() == ports.size())
      throw bad_input("{} is one {} more than the model has", path.string(), prefix);
    const Port& next = ports[found.size()];
    if (next.is_sequence || next.is_optional) {
      found.push_back({next, open_sequence_or_optional(path, next)});
      continue;
    }
    const TensorSource source = open_source(path.string());
    const OnnxFile onnx(std::make_shared<InputFile>(path));
    const auto named =
        std::ranges::find(ports, onnx_tensor_key(onnx.bytes(), false, onnx.name()), &Port::name);
    found.push_back({named == ports.end() ? next : *named, {{source}}});
  }
  return found;
}

/// Runs a model, and keeps the calls that made its outputs, for the sake of their tolerances.
class WholeRun final : public Visitor {
 public:
  struct Maker {
    Call call;
    int output = 0;
  };

  WholeRun(const Model& model, CallRunner calls, CaseResult& result)
      : model_(model), calls_(std::move(calls)), result_(result) {}

  std::vector<Value> compute(const Node& node, const Call& call) override {
    const CallOutcome computed = calls_.run(call, {.guard_outputs = true, .timed = false});
    has_drawn_ = has_drawn_ || call.draws;
    result_.kernel_seconds = result_.kernel_seconds.value_or(0) + computed.time.seconds;
    for (const std::string& kernel : computed.kernels) {
      if (std::ranges::count(result_.kernels, kernel) == 0) result_.kernels.push_back(kernel);
    }
    if (node.kind != Node::Kind::operation) return computed.outputs;
    for (int i = 0; i < std::ssize(node.outputs) && i < std::ssize(computed.outputs); ++i) {
      const bool is_result = std::ranges::count(model_.graph.outputs, node.outputs[i], &Port::slot) > 0;
      if (is_result && !call.node_shape) makers_.insert_or_assign(node.outputs[i], Maker{call, i});
    }
    return computed.outputs;
  }

  [[nodiscard]] bool has_drawn() const { return has_drawn_; }
  [[nodiscard]] const Maker* maker_of(Slot slot) const {
    return makers_.contains(slot) ? &makers_.at(slot) : nullptr;
  }

 private:
  const Model& model_;
  CallRunner calls_;
  CaseResult& result_;
  std::map<Slot, Maker> makers_;
  bool has_drawn_ = false;
};

std::string count_text(bool has_value, std::size_t tensors) {
  return has_value ? counted(static_cast<std::int64_t>(tensors), "tensor") : "no value";
}

Comparison judge_output(const Value& actual, const Tensor& golden, const WholeRun::Maker* maker,
                        Goldens goldens, StatedTolerance stated) {
  stated.least = onnx_tolerance(golden.dtype());
  if (maker != nullptr)
    return Check(maker->call.operation, maker->call.inputs, {stated})
        .against_golden(maker->output, actual, golden, goldens);
  Tolerance defaults = default_tolerance(golden.dtype(), 1);
  if (is_float(golden.dtype()))
    defaults = {std::max(defaults.atol, stated.least.atol), std::max(defaults.rtol, stated.least.rtol)};
  return compare(actual.reader(), golden, stated.or_defaults(defaults));
}

}  // namespace

std::vector<FolderCase> find_folder_cases(const fs::path& path) {
  std::vector<FolderCase> cases;
  std::vector<fs::path> below = folders_in(path);
  if (std::error_code error; !fs::exists(path / "model.onnx", error)) {
    for (const fs::path& folder : below)
      std::ranges::move(find_folder_cases(folder), std::back_inserter(cases));
    return cases;
  }
  std::erase_if(below,
                [](const fs::path& set) { return !set.filename().string().starts_with("test_data_set_"); });
  const std::string name = (fs::absolute(path) / "").lexically_normal().parent_path().filename().string();
  for (const fs::path& set : below)
    cases.push_back({below.size() == 1 ? name : name + "/" + set.filename().string(), path, set});
  return cases;
}

struct FolderRunner::Loaded {
  Model model;
  ModelInputs inputs;
  std::vector<PortFile> goldens;

  explicit Loaded(const FolderCase& test) : model(load_model(test.folder / "model.onnx")) {
    require_runnable(model);
    std::vector<Port> ports = model.required_inputs();
    const std::size_t required = ports.size();
    std::ranges::copy_if(model.graph.inputs, std::back_inserter(ports),
                         [&](const Port& port) { return model.values[port.slot].initializer.has_value(); });
    const std::vector<PortFile> files = open_numbered(test.data_set, "input", ports);
    for (const PortFile& file : files) inputs.add(file.port, file.sources);
    for (const Port& port : std::span(ports).first(required)) {
      if (std::ranges::count(files, port.slot, [](const PortFile& file) { return file.port.slot; }) > 0)
        continue;
      if (!port.is_optional)
        throw bad_input("{} has no file for the input '{}'", test.data_set.string(),
                        printable(port.name, 200));
      inputs.add(port, std::nullopt);
    }
    goldens = open_numbered(test.data_set, "output", model.graph.outputs);
    if (goldens.size() < std::max<std::size_t>(model.graph.outputs.size(), 1))
      throw bad_input("{} has no output_{}.pb", test.data_set.string(), goldens.size());
  }
};

FolderRunner::FolderRunner(const DeviceChoice& devices, GoldenOptions options)
    : options_(std::move(options)),
      sessions_({.on_note = options_.on_note}),
      targets_(devices.targets()),
      host_(devices.reference()) {
  if (!options_.save_failures.empty()) failures_.emplace(options_.save_failures);
}

// The last node's tolerance knows nothing of what those before it have rounded.
bool FolderRunner::earlier_nodes_explain(const Loaded& loaded, std::pair<Slot, std::size_t> element,
                                         const Value& actual, const Tensor& golden) {
  const Model& model = loaded.model;
  const auto maker = std::ranges::find_if(model.graph.nodes, [&](const Node& node) {
    return std::ranges::count(node.outputs, element.first) > 0;
  });
  if (maker == model.graph.nodes.end() ||
      (model.graph.nodes.size() == 1 && maker->kind == Node::Kind::operation) || options_.tolerance.any() ||
      !is_float(golden.dtype()))
    return false;
  ModelRunner runner(model, {host_}, host_, {});
  const NamedSources no_dump;
  CarriedBounds carried(runner, start_interpreter(model, loaded.inputs, runner.spool()), no_dump);
  return carried.compare({*maker, element.first, element.second}, actual.reader(), golden, {}).match();
}

void FolderRunner::run_on(const Target& target, const Loaded& loaded, CaseResult& result) {
  const std::vector<Node>& nodes = loaded.model.graph.nodes;
  if (nodes.size() == 1 && nodes[0].schema != nullptr) result.op = nodes[0].schema->name;
  Spool spool(INT64_MAX);
  std::optional<FusedModel> fused;
  if (options_.fuse)
    fused = fuse(loaded.model, start_interpreter(loaded.model, loaded.inputs, spool), {},
                 fusion::Options::for_device(target.info.features));
  const Model& model = fused ? fused->model : loaded.model;
  Interpreter interpreter = start_interpreter(model, loaded.inputs, spool);
  WholeRun run(model, {sessions_.on(target), sessions_.on(host_), options_.kernels}, result);
  interpreter.run(run);
  result.on_host = result.kernels.empty();
  result.closeness.emplace();
  const auto fail = [&](const std::string& name, const std::string& fault) {
    result.status = CaseStatus::failed;
    result.message +=
        fmt::format("{}output '{}': {}", result.message.empty() ? "" : "\n", printable(name, 200), fault);
  };
  for (const auto& [port, sources] : loaded.goldens) {
    const ModelValue held = interpreter.held(port.slot).value();
    const std::vector<NamedValue> tensors = tensors_in(port.name, held);
    const std::string made = count_text(!held.is_absent(), tensors.size());
    const std::string wanted = count_text(sources.has_value(), sources ? sources->size() : 0);
    if (made != wanted) fail(port.name, fmt::format("it holds {}, and the golden {}", made, wanted));
    const WholeRun::Maker* maker = run.maker_of(port.slot);
    // A later output's order must be that of its call's first.
    std::vector<std::optional<TensorReader>> first;
    for (const auto& [other, tensor] : loaded.goldens) {
      const WholeRun::Maker* beside =
          maker != nullptr && maker->output > 0 ? run.maker_of(other.slot) : nullptr;
      if (beside != nullptr && beside->output == 0 && beside->call.params == maker->call.params && tensor &&
          tensor->size() == 1)
        first.emplace_back(tensor->front().load());
    }
    for (std::size_t i = 0; made == wanted && i < tensors.size(); ++i) {
      const auto& [name, actual] = tensors[i];
      const Tensor golden = sources.value()[i].load();
      if (model.values[port.slot].has_any_values && golden.info() == actual.info()) continue;
      *result.closeness += closeness_of(actual.reader(), golden);
      const Comparison comparison = judge_output(actual, golden, maker, first, options_.tolerance);
      if (comparison.match()) continue;
      if (run.has_drawn() && comparison.comparable() && result.status != CaseStatus::failed)
        throw unsupported("its goldens depend on another runtime's random generator");
      if (comparison.comparable() && earlier_nodes_explain(loaded, {port.slot, i}, actual, golden)) continue;
      fail(name, comparison_text(comparison));
      if (failures_ && maker != nullptr && maker->output == 0)
        save_failure(*failures_, result, maker->call, options_.tolerance, {actual}, {golden});
    }
  }
}

std::vector<CaseResult> FolderRunner::run(const FolderCase& test) {
  std::vector<CaseResult> results;
  std::optional<Loaded> loaded;
  for (const Target& target : targets_) {
    const Stopwatch watch;
    CaseResult& result = results.emplace_back(CaseResult{test.name, test.folder, target.info});
    try {
      if (!loaded) loaded.emplace(test);
      run_on(target, *loaded, result);
    } catch (const Error& error) {
      result.status = status_for(error.code());
      result.message = error.what();
      if (!loaded && error.code() == ExitCode::bad_input) met_bad_input_ = true;
    }
    result.seconds = watch.seconds();
  }
  return results;
}

}  // namespace tensorop

#include "harness/porting/autocast.hpp"

#include <memory>

#include "cli/model_flags.hpp"
#include "harness/models/node_filters.hpp"
#include "report/autocast_report.hpp"

namespace tensorop {
namespace {

struct AutocastArguments {
  std::string path;
  std::vector<std::string> tensors;
  std::string output;
  std::optional<DType> type = DType::f16;
  std::optional<double> min_snr;
  std::vector<std::string> keep;
  std::optional<std::uint64_t> seed;
  ModelFlags model;
  DeviceFlags device;
  ReportFlags report;
};

/// Each --inputs is a sample. The tensors are one more if they are all the inputs, and otherwise part of
/// each.
std::vector<ModelInputs> open_samples(const AutocastArguments& arguments, const Model& model) {
  InputRequest request = arguments.model.request(arguments.tensors, arguments.seed);
  std::vector<ModelInputs> samples;
  if (arguments.model.inputs.empty() || arguments.tensors.size() >= model.required_inputs().size()) {
    request.archive.clear();
    samples.push_back(ModelFlags::open(model, request));
    request.tensors.clear();
  }
  for (const std::string& archive : arguments.model.inputs) {
    request.archive = archive;
    samples.push_back(ModelFlags::open(model, request));
  }
  return samples;
}

ExitCode run_autocast(const AutocastArguments& arguments) {
  if (!arguments.type) throw bad_input("--float is f32, which the model has already; wanted f16 or bf16");
  const ModelFile file(arguments.path);
  require_runnable(file.model());
  const std::vector<ModelInputs> samples = open_samples(arguments, file.model());
  std::vector<std::filesystem::path> read;
  for (const ModelInputs& sample : samples) read.insert(read.end(), sample.files.begin(), sample.files.end());
  require_room_for_model(arguments.output, FilesRead(read));
  AutocastOptions options{*arguments.type, arguments.min_snr.value_or(default_model_snr),
                          nodes_to_keep(file.model(), arguments.keep), arguments.output};

  Devices devices(arguments.device.options);
  Progress progress(!arguments.report.quiet);
  RunPlace place = place_on_one(arguments.device.choice(devices), model_options(arguments.device, progress));
  std::string run;
  options.on_run = [&](int number, std::string_view label) {
    run = fmt::format("run {}, {}", number, label);
  };
  place.options.on_progress = [&run, show = place.options.on_progress](std::int64_t done, std::int64_t total,
                                                                       std::string_view label) {
    show(done, total, fmt::format("{}: {}", run, label));
  };
  const AutocastReport report = autocast(file, samples, place, options);
  progress.clear();
  print_autocast_report(Console(stdout),
                        {file.model(), options, place.device.info, std::ssize(samples), report},
                        arguments.report);
  return report.holds ? ExitCode::ok : ExitCode::mismatch;
}

}  // namespace

Command autocast_command() {
  const auto state = std::make_shared<AutocastArguments>();
  Command command{
      .name = "autocast",
      .summary = "Write a model in f16 or bf16, with the few nodes kept in f32 that its outputs need",
      .examples = {"tensorop autocast model.onnx x.npy --float f16 -o model_f16.onnx",
                   "tensorop autocast model.onnx --inputs a.npz --inputs b.npz --min-snr 50 --keep Softmax "
                   "-o out.onnx"},
      .options = {required(text_option("-o,--output", "OUT.onnx", "The model to write", state->output,
                                       Completes::file)),
                  float_option("f16, which is the default, or bf16", state->type),
                  min_snr_option("The least that each output may have against the given model's (default 40)",
                                 state->min_snr)},
      .run = [state] { return run_autocast(*state); }};
  state->model.add_with_arguments(command, state->path, state->tensors, false);
  std::ranges::find(command.options, "--inputs", &Option::names)->help += "; repeats, for several samples";
  state->model.add(command, keep_option(state->keep));
  state->device.add_to(command, DeviceFlags::Count::one);
  add_seed_flag(command, state->seed);
  state->report.add_to(command);
  return command;
}

}  // namespace tensorop

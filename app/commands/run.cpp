#include <algorithm>
#include <memory>

#include "cli/command.hpp"
#include "cli/kernel_flags.hpp"
#include "commands/run.hpp"
#include "io/tensor_output.hpp"
#include "ops/registry.hpp"
#include "report/report.hpp"
#include "tensor/text.hpp"

namespace tensorop {
namespace {

bool wants_whole_archive(const RunArguments& arguments) {
  for (const std::string& text : arguments.outputs) {
    if (!OutputName(text).is_whole_archive()) continue;
    if (arguments.outputs.size() == 1) return true;
    throw bad_input("-o {0} takes all the outputs, so it stands alone; for one of them write -o {0}:KEY",
                    text);
  }
  return false;
}

/// Asks for as many of the optional outputs as these inputs and parameters allow.
void add_optional_outputs(const Request& request, OpenRequest& opened) {
  const OperatorSchema& schema = find_operator(request.op);
  std::vector<TensorInfo> inputs;
  for (const TensorSource& source : opened.sources) inputs.push_back(source.info);
  for (auto count = std::ssize(schema.outputs); count > std::ssize(opened.operation.outputs); --count) {
    try {
      opened.operation =
          configure(schema, *opened.given_params, inputs, static_cast<int>(count), request.seed);
    } catch (const Error& error) {
      if (error.code() != ExitCode::bad_input) throw;
    }
  }
}

void open_outputs(const RunArguments& arguments, CheckedRun& run) {
  const std::vector<TensorInfo>& outputs = run.request.operation.outputs;
  if (wants_whole_archive(arguments)) {
    const std::size_t file = run.files.open(arguments.outputs.front()).file;
    for (std::size_t i = 0; i < outputs.size(); ++i)
      run.places.push_back({file, output_key(find_operator(arguments.request.op), i)});
    return;
  }
  for (const std::string& text : arguments.outputs) {
    output_format(OutputName(text).path, outputs.at(run.places.size()));
    run.places.push_back(run.files.open(text));
  }
}

ExitCode run_operator(RunArguments& arguments) {
  const KernelRequest& kernel = arguments.request.kernel;
  check_kernel_flags(kernel);
  if (names_a_model(arguments.earlier.empty() ? arguments.request.op : arguments.earlier.front().op)) {
    refuse_with_model(!arguments.earlier.empty(), "--then");
    refuse_with_model(!kernel.file.empty(), "--kernel");
    return run_model(arguments);
  }
  arguments.model.refuse_any();
  if (arguments.device.names().front() == "all")
    throw bad_input("TENSOROP_DEVICE is 'all', but run takes one device");
  auto piped = std::ranges::count(arguments.request.inputs, "-") + std::ranges::count(arguments.expect, "-");
  for (const Request& step : arguments.earlier) piped += std::ranges::count(step.inputs, "-");
  if (piped > 1) {
    throw bad_input("standard input ('-') can be read only once");
  }
  const int choices = (kernel.file.empty() ? 0 : 1) + (arguments.candidate.empty() ? 0 : 1) +
                      (arguments.earlier.empty() ? 0 : 1);
  if (choices > 1)
    throw bad_input(
        "--kernel and --candidate each choose the kernel of one operator; give one of them, and no --then");
  arguments.verify = arguments.verify || !kernel.file.empty();
  return run_chain(arguments);
}

}  // namespace

std::vector<std::string> CheckedRun::output_paths() const {
  std::vector<std::string> paths;
  for (const OutputPlace& place : places) paths.push_back(files.name_of(place));
  return paths;
}

CheckedRun check_run(const RunArguments& arguments, const std::optional<TensorSource>& first,
                     const std::vector<std::filesystem::path>& other_files) {
  Request request = arguments.request;
  request.seed = arguments.seed.value_or(0);
  const bool all_outputs = wants_whole_archive(arguments);
  const std::vector<std::string> goldens = expand_goldens(arguments.expect, request);
  request.outputs = static_cast<int>(std::max(all_outputs ? 0 : arguments.outputs.size(), goldens.size()));
  OpenRequest opened = open_request(request, first);
  if (all_outputs && request.kernel.file.empty()) add_optional_outputs(request, opened);
  opened.files.insert(opened.files.end(), other_files.begin(), other_files.end());
  std::vector<TensorSource> expected;
  for (const std::string& text : goldens) {
    expected.push_back(open_golden(text, request, opened.operation, expected.size()));
    if (const auto file = source_file(text)) opened.files.push_back(*file);
  }
  OutputFiles files(arguments, FilesRead(opened.files));
  CheckedRun run{std::move(opened), std::move(expected), std::move(files)};
  open_outputs(arguments, run);
  if (arguments.tolerance.any() && !arguments.verify && arguments.expect.empty()) {
    print_note("a tolerance was given, but nothing is checked without --verify or --expect");
  }
  std::ranges::for_each(run.request.sources, note_warning);
  std::ranges::for_each(run.expected, note_warning);
  return run;
}

ExitCode finish_run(const RunArguments& arguments, const CheckedRun& run, const RunReport& report) {
  const bool piped = !arguments.dry_run && run.files.takes_standard_output();
  print_run_report(report_console(piped), report, arguments.report);
  return exit_code_for(report.verdict(), arguments.allow_unsupported);
}

Command run_command() {
  const auto state = std::make_shared<RunArguments>();
  Command command{
      .name = "run",
      .summary = "Run an operator or a model once, write its results, and report the timing",
      .examples =
          {"tensorop run max_pool rand:f32:1x8x32x32 -p kernel_shape=3 -p strides=2 -o y.npy --verify",
           R"(tensorop run average_pool x.npy -p '{"kernel_shape":[2,2]}' --expect golden.npy -d gles)",
           "tensorop run cast photo.jpg -p to=f32 --then div 255 --then transpose -p perm=2,0,1 -o x.npy",
           "tensorop run relu x.npy --kernel relu.cl --arg in0 --arg out0 --arg i32:{out0.size}",
           "tensorop run model.onnx x.npy -o logits.npy --dump values.npz --verify"},
      .options = {argument("OP|MODEL", "An operator, as 'tensorop ops' lists them, or a .onnx file",
                           state->request.op, Completes::op_or_file),
                  not_required(arguments("INPUT", "Its input tensors; for a model also NAME=TENSOR",
                                         state->request.inputs, Completes::file))},
      .run = [state] { return run_operator(*state); },
      .takes_tensors = true};
  add_parameter_flag(command, state->request.params);
  command.options.insert(
      command.options.end(),
      {list_option("-o,--output", "OUT",
                   "Where the next output goes: .npy, .png, .bin, a.npz:KEY, a.safetensors:KEY, or - for "
                   "standard output. One archive takes all outputs. For a model also NAME=FILE",
                   state->outputs, Completes::file),
       switch_option("--verify", "Check the result against the host reference", state->verify),
       list_option("--expect", "TENSOR", "Check the next output against this tensor", state->expect,
                   Completes::file),
       text_option("--candidate", "TEXT",
                   "Use this kernel and these settings, or 'default', whatever is stored", state->candidate),
       switch_option("--dry-run", "Give output shapes and bytes from headers alone; with -d, the kernels too",
                     state->dry_run),
       switch_option("--force", "Allow an output to replace a file that the command reads", state->force)});
  Option then = then_option(state->request, state->earlier);
  then.take = [state, take = then.take](const std::string& op) {
    if (!state->outputs.empty() || !state->expect.empty())
      print_note(
          fmt::format("-o and --expect are the last step's, and not {}'s", printable(state->request.op)));
    take(op);
  };
  command.options.push_back(then);
  add_kernel_flags(command, state->request.kernel);
  ModelFlags& model = state->model;
  model.add_to(command, false);
  model.add(command,
            text_option("--dump", "ARCHIVE", "save every value, in a .npz, a .safetensors or a folder",
                        state->dump, Completes::file));
  model.add(command, {"--float", "TYPE", "run its f32 nodes in f16 or bf16",
                      [&narrow = state->narrow](const std::string& text) {
                        narrow = parse_dtype(text);
                        if (narrow == DType::f32) return narrow.reset();
                        if (narrow != DType::f16 && narrow != DType::bf16)
                          throw bad_input("--float is '{}'; wanted f16 or bf16", printable(text));
                      }});
  model.add(command,
            min_snr_option("with --verify, the least that an output may have against ref; with --float, 20",
                           state->min_snr));
  command.options.push_back(switch_option("--allow-unsupported",
                                          "Exit with 0, not 3, where a check is inconclusive; and run on ref "
                                          "a model's nodes that the device cannot",
                                          state->allow_unsupported));
  state->device.add_to(command, DeviceFlags::Count::one);
  add_tolerance_flags(command, state->tolerance);
  add_seed_flag(command, state->seed);
  state->report.add_to(command);
  return command;
}

}  // namespace tensorop

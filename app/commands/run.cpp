#include <unistd.h>

#include <algorithm>
#include <map>
#include <memory>

#include "cli/command.hpp"
#include "cli/kernel_flags.hpp"
#include "commands/run_execution.hpp"
#include "io/tensor_output.hpp"
#include "report/report.hpp"

namespace tensorop {
namespace {

std::vector<OutputFile> open_outputs(const RunArguments& arguments, const OpenRequest& request) {
  std::vector<OutputFile> files;
  const FilesRead read(request.files);
  std::map<std::string, std::string> path_to;
  for (const std::string& path : arguments.outputs) {
    output_format(path, request.operation.outputs.at(files.size()));
    OutputFile file(path);
    if (!arguments.force) read.refuse_to_replace(file);
    if (file.is_standard_output() && isatty(STDOUT_FILENO) != 0 && !arguments.dry_run) {
      throw bad_input(
          "-o {} would write binary data to the terminal; redirect it, or leave out -o for a summary", path);
    }
    const auto [earlier, is_new] = path_to.try_emplace(file.destination(), path);
    if (!is_new && !earlier->first.empty())
      throw bad_input("-o {} and -o {} are the same file", earlier->second, path);
    files.push_back(std::move(file));
  }
  return files;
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
  if (!arguments.earlier.empty()) return run_chain(arguments);
  arguments.verify = arguments.verify || !kernel.file.empty();
  const Stopwatch total;
  CheckedRun run = check_run(arguments);
  if (const auto& own = run.request.operation.own_kernel;
      own && !(arguments.dry_run && arguments.device.given.empty()))
    arguments.device.given = device_names_for(own->backend, arguments.device);
  RunReport report{
      .operation = run.request.operation, .output_paths = arguments.outputs, .dry_run = arguments.dry_run};
  for (const TensorSource& source : run.request.sources) report.input_names.push_back(source.name);
  if (arguments.dry_run) {
    plan_run(arguments, run, report);
  } else {
    execute_run(arguments, run, total, report);
  }
  report.total_seconds = total.seconds();
  return finish_run(arguments, run, report);
}

}  // namespace

CheckedRun check_run(const RunArguments& arguments, const std::optional<TensorSource>& first,
                     const std::vector<std::filesystem::path>& other_files) {
  Request request = arguments.request;
  request.seed = arguments.seed.value_or(0);
  request.outputs = static_cast<int>(std::max(arguments.outputs.size(), arguments.expect.size()));
  CheckedRun run{open_request(request, first)};
  run.request.files.insert(run.request.files.end(), other_files.begin(), other_files.end());
  for (const std::string& text : arguments.expect) {
    run.expected.push_back(open_golden(text, request, run.request.operation, run.expected.size()));
    if (const auto file = source_file(text)) run.request.files.push_back(*file);
  }
  run.files = open_outputs(arguments, run.request);
  const StatedTolerance& stated = arguments.tolerance;
  if ((stated.atol || stated.rtol || stated.ulp) && !arguments.verify && arguments.expect.empty()) {
    print_note("a tolerance was given, but nothing is checked without --verify or --expect");
  }
  std::ranges::for_each(run.request.sources, note_warning);
  std::ranges::for_each(run.expected, note_warning);
  return run;
}

ExitCode finish_run(const RunArguments& arguments, const CheckedRun& run, const RunReport& report) {
  const bool piped = !arguments.dry_run && std::ranges::any_of(run.files, &OutputFile::is_standard_output);
  print_run_report(report_console(piped), report, arguments.report);
  return report.checks_held() ? ExitCode::ok : ExitCode::mismatch;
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
                   "Where the next output goes: .npy, .png, .bin, or - for standard output; for a model also "
                   "NAME=FILE, or one archive",
                   state->outputs, Completes::file),
       switch_option("--verify", "Check the result against the host reference", state->verify),
       list_option("--expect", "TENSOR", "Check the next output against this tensor", state->expect,
                   Completes::file),
       text_option("--candidate", "TEXT",
                   "Use this kernel and these settings, or 'default', whatever is stored", state->candidate),
       switch_option("--dry-run", "Give output shapes and bytes from headers alone; with -d, the kernels too",
                     state->dry_run),
       switch_option("--force", "Allow an output to replace a file that the command reads", state->force)});
  command.options.push_back(then_option(state->request, state->earlier));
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
  model.add(command, switch_option("--allow-unsupported", "run on ref the nodes that the device cannot",
                                   state->allow_unsupported));
  state->device.add_to(command, DeviceFlags::Count::one);
  add_tolerance_flags(command, state->tolerance);
  add_seed_flag(command, state->seed);
  state->report.add_to(command);
  return command;
}

}  // namespace tensorop

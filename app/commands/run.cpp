#include <algorithm>
#include <memory>
#include <set>

#include "cli/command.hpp"
#include "cli/kernel_flags.hpp"
#include "cli/long_progress.hpp"
#include "cli/model_flags.hpp"
#include "harness/models/node_filters.hpp"
#include "report/model_run_report.hpp"
#include "report/report.hpp"
#include "report/run_report.hpp"
#include "tensor/text.hpp"

namespace tensorop {
namespace {

struct RunArguments {
  std::vector<Request> earlier;  ///< The steps of a chain but the last.
  Request request;
  RunOptions options{.on_note = print_note};
  std::optional<std::uint64_t> seed;
  bool fuse = false;
  DeviceFlags device;
  ReportFlags report;

  ModelFlags model;
  std::string dump;
  std::optional<DType> narrow;
  std::vector<std::string> keep;
  std::optional<double> min_snr;
  bool allow_unsupported = false;
};

void note_unused_tolerance(const RunOptions& options) {
  if (options.tolerance.any() && !options.verify && options.expect.empty())
    print_note("a tolerance was given, but nothing is checked without --verify or --expect");
}

ExitCode run_and_print_model(const RunArguments& arguments, Request request) {
  const RunOptions& options = arguments.options;
  const std::string& candidate = options.kernels.candidate;
  refuse_with_model(!request.then.empty(), "--then");
  refuse_with_model(!request.kernel.file.empty(), "--kernel");
  refuse_with_model(!request.params.empty(), "-p");
  refuse_with_model(!candidate.empty() && candidate != "default", "--candidate");
  if (arguments.min_snr && !options.verify)
    throw bad_input("--min-snr judges what --verify measures; give both");
  if (!arguments.keep.empty() && !arguments.narrow)
    throw bad_input("--keep leaves nodes out of --float; give both");
  note_unused_tolerance(options);
  const Model model = load_model(request.op);
  require_runnable(model);
  // By name, since --fuse makes other nodes.
  std::set<std::string> kept;
  for (const Node* node : nodes_to_keep(model, arguments.keep)) kept.insert(node->name);
  const ModelInputs inputs = ModelFlags::open(model, arguments.model.request(request.inputs, arguments.seed));
  request.inputs.push_back(arguments.model.archive());

  Devices devices(arguments.device.options);
  Progress progress(!arguments.report.quiet);
  ModelRunOptions more{model_options(arguments.device, progress), arguments.dump, arguments.min_snr,
                       arguments.fuse, !arguments.report.json && !arguments.report.quiet};
  more.forms = arguments.model.forms;
  more.nodes.kernels = options.kernels;
  more.nodes.allow_unsupported = arguments.allow_unsupported;
  more.nodes.narrow = arguments.narrow;
  more.nodes.stays_f32 = [&](const Node& node) {
    return kept.contains(node.name) || std::ranges::any_of(node.members, [&](const std::string& member) {
             return kept.contains(member);
           });
  };
  const ModelRunReport report =
      run_model(model, inputs, request, arguments.device.choice(devices), options, more);
  progress.clear();
  print_model_run_report(report_console(report.takes_standard_output), report, arguments.report);
  return exit_code_for(report.verdict(), arguments.allow_unsupported);
}

ExitCode run_and_print_chain(const RunArguments& arguments, const Request& request) {
  RunOptions options = arguments.options;
  arguments.model.refuse_any();
  auto piped = std::ranges::count(options.expect, "-");
  for (const Request& step : steps_of(request)) piped += std::ranges::count(step.inputs, "-");
  if (piped > 1) throw bad_input("standard input ('-') can be read only once");
  const bool has_kernel = !request.kernel.file.empty();
  if ((has_kernel ? 1 : 0) + (options.kernels.candidate.empty() ? 0 : 1) + (request.then.empty() ? 0 : 1) > 1)
    throw bad_input(
        "--kernel and --candidate each choose the kernel of one operator; give one of them, and no --then");
  options.verify = options.verify || has_kernel;
  note_unused_tolerance(options);

  Devices devices(arguments.device.options);
  LongProgress progress(!arguments.report.quiet, options.since_start);
  options.on_progress = [&](std::int64_t done, std::int64_t total, std::string_view label) {
    progress.show(done, total, label);
  };
  const RunReport report = run_chain(request, arguments.device.choice(devices), options);
  progress.clear();
  print_run_report(report_console(report.takes_standard_output), report, arguments.report);
  return exit_code_for(report.verdict(), arguments.allow_unsupported);
}

ExitCode run_and_print(RunArguments& arguments) {
  arguments.options.since_start.lap();
  arguments.options.kernels.store = arguments.device.stored_tuning();
  Request request = chained(arguments.earlier, arguments.request);
  request.seed = arguments.seed.value_or(0);
  request.fuse = arguments.fuse;
  check_kernel_flags(request.kernel);
  if (arguments.device.names().front() == "all")
    throw bad_input("TENSOROP_DEVICE is 'all', but run takes one device");
  return names_a_model(request.op) ? run_and_print_model(arguments, request)
                                   : run_and_print_chain(arguments, request);
}

}  // namespace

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
      .run = [state] { return run_and_print(*state); },
      .takes_tensors = true};
  add_parameter_flag(command, state->request.params);
  command.options.insert(
      command.options.end(),
      {list_option("-o,--output", "OUT",
                   "Where the next output goes: .npy, .png, .bin, a.npz:KEY, a.safetensors:KEY, or - for "
                   "standard output. One archive takes all outputs. For a model also NAME=FILE",
                   state->options.outputs, Completes::file),
       switch_option("--verify", "Check the result against the host reference", state->options.verify),
       list_option("--expect", "TENSOR", "Check the next output against this tensor", state->options.expect,
                   Completes::file),
       text_option("--candidate", "TEXT",
                   "Use this kernel and these settings, or 'default', whatever is stored",
                   state->options.kernels.candidate),
       switch_option("--dry-run", "Give output shapes and bytes from headers alone; with -d, the kernels too",
                     state->options.dry_run),
       switch_option("--force", "Allow an output to replace a file that the command reads",
                     state->options.force)});
  Option then = then_option(state->request, state->earlier);
  then.take = [state, take = then.take](const std::string& op) {
    if (!state->options.outputs.empty() || !state->options.expect.empty())
      print_note(
          fmt::format("-o and --expect are the last step's, and not {}'s", printable(state->request.op)));
    take(op);
  };
  command.options.insert(command.options.end(), {then, fuse_option(state->fuse)});
  add_kernel_flags(command, state->request.kernel);
  ModelFlags& model = state->model;
  model.add_to(command, false);
  model.add(command,
            text_option("--dump", "ARCHIVE", "save every value, in a .npz, a .safetensors or a folder",
                        state->dump, Completes::file));
  model.add(command, float_option("run its f32 nodes in f16 or bf16", state->narrow));
  model.add(command, keep_option(state->keep));
  model.add(command,
            min_snr_option("with --verify, the least that an output may have against ref; with --float, 20",
                           state->min_snr));
  command.options.push_back(switch_option("--allow-unsupported",
                                          "Exit with 0, not 3, where a check is inconclusive; and run on ref "
                                          "a model's nodes that the device cannot",
                                          state->allow_unsupported));
  state->device.add_to(command, DeviceFlags::Count::one);
  add_tolerance_flags(command, state->options.tolerance);
  add_seed_flag(command, state->seed);
  state->report.add_to(command);
  return command;
}

}  // namespace tensorop

#include <algorithm>
#include <memory>
#include <nlohmann/json.hpp>

#include "cli/command.hpp"
#include "cli/kernel_flags.hpp"
#include "cli/model_flags.hpp"
#include "harness/bench/benchmark.hpp"
#include "harness/bench/gate.hpp"
#include "harness/bench/plot.hpp"
#include "harness/models/model_setup.hpp"
#include "harness/models/node_filters.hpp"
#include "io/files/output_file.hpp"
#include "io/text/json_text.hpp"
#include "ops/registry.hpp"
#include "report/bench_report.hpp"
#include "report/report.hpp"
#include "runtime/devices.hpp"
#include "tensor/text.hpp"

namespace tensorop {
namespace {

struct BenchArguments {
  std::vector<Request> earlier;  ///< The steps of a chain but the last.
  Request request;               ///< In place of an operator and its inputs, it may name suites or a model.
  std::vector<std::string> filters;
  std::vector<std::string> sweeps;
  std::string csv;
  std::string plot;
  std::string baseline;
  std::string max_slowdown;
  std::string candidate;
  bool strict = false;
  bool hot = false;
  bool tune = false;
  bool fuse = false;
  bool show_candidates = false;
  std::optional<std::uint64_t> seed;
  StatedTolerance tolerance;
  DeviceFlags device;
  ReportFlags report;

  ModelFlags model;
  bool allow_unsupported = false;
};

bool names_a_suite(const std::string& text) {
  const auto folded = [](const OperatorSchema& schema) { return fold_name(schema.name); };
  if (std::ranges::find(all_operators(), fold_name(text), folded) != all_operators().end()) return false;
  std::error_code ignored;
  return text.find_first_of("./") != std::string::npos || std::filesystem::exists(text, ignored);
}

CaseSet named_cases(const BenchArguments& arguments) {
  if (!arguments.earlier.empty()) {
    if (!arguments.request.kernel.file.empty() || !arguments.sweeps.empty() || !arguments.filters.empty() ||
        !arguments.candidate.empty())
      throw bad_input("--kernel, --candidate, --sweep and --filter do not go with --then");
    return {.cases = {Case{.request = chained(arguments.earlier, arguments.request)}}};
  }
  if (!names_a_suite(arguments.request.op)) {
    const std::string& op = find_operator(arguments.request.op).name;
    return {.cases = {Case{.name = op, .request = {.op = op, .inputs = arguments.request.inputs}}}};
  }
  std::vector<std::string> paths{arguments.request.op};
  paths.insert(paths.end(), arguments.request.inputs.begin(), arguments.request.inputs.end());
  CaseSet found = find_cases(paths);
  if (!found.bad_files.empty()) throw bad_input("{}", found.bad_files.front().error);
  return found;
}

bool has_random_input(const Request& step) {
  return std::ranges::any_of(step.inputs,
                             [](const std::string& input) { return input.starts_with("rand:"); });
}

std::vector<BenchCase> select_cases(const BenchArguments& arguments, std::vector<Case> cases) {
  const std::size_t named = cases.size();
  std::erase_if(cases,
                [&](const Case& one) { return one.refused || !passes_filters(arguments.filters, one.name); });
  if (cases.empty()) {
    throw bad_input("there is no case to time among the {} found{}", named,
                    arguments.filters.empty() ? "" : "; --filter must match a whole name, as '*pool*' does");
  }
  for (Case& one : cases) {
    const bool reseeded = arguments.seed.value_or(one.request.seed) != one.request.seed &&
                          std::ranges::any_of(steps_of(one.request), has_random_input);
    if (!one.expect.empty() && (reseeded || !arguments.request.params.empty() || !one.xfail.empty())) {
      print_note(fmt::format("{}: its goldens are not checked, because of {}", printable(one.name, 200),
                             one.xfail.empty() ? "-p or --seed" : "its xfail"));
      one.expect.clear();
    }
    if (arguments.earlier.empty())
      one.request.params.insert(one.request.params.end(), arguments.request.params.begin(),
                                arguments.request.params.end());
    if (!arguments.request.kernel.file.empty()) one.request.kernel = arguments.request.kernel;
    one.request.seed = arguments.seed.value_or(one.request.seed);
    one.request.fuse = arguments.fuse;
    one.tolerance = arguments.tolerance.over(one.tolerance);
  }
  std::vector<Sweep> sweeps;
  std::ranges::transform(arguments.sweeps, std::back_inserter(sweeps), parse_sweep);
  return open_bench_cases(cases, sweeps);
}

BenchOptions read_options(const BenchArguments& arguments) {
  if (arguments.tune && !arguments.candidate.empty())
    throw bad_input("--tune and --candidate both choose the kernel; give one");
  if (arguments.show_candidates && !arguments.tune) throw bad_input("--show-candidates needs --tune");
  if (!arguments.max_slowdown.empty() && arguments.baseline.empty())
    throw bad_input("--max-slowdown needs --baseline");
  if (arguments.strict && arguments.baseline.empty()) throw bad_input("--strict needs --baseline");

  const DeviceOptions& device = arguments.device.options;
  BenchOptions options{.hot = arguments.hot,
                       .tune = arguments.tune,
                       .keep_winners = device.use_cache && device.kernel_dir.empty(),
                       .kernels = {arguments.candidate, arguments.device.stored_tuning()}};
  if (!arguments.max_slowdown.empty()) options.max_slowdown = parse_slowdown(arguments.max_slowdown);
  if (!arguments.baseline.empty())
    options.baseline.emplace(read_json_file(arguments.baseline), arguments.baseline);
  return options;
}

void require_in_baseline(const Baseline& baseline, const std::string& path,
                         std::span<const BenchCase> cases) {
  const auto in_baseline = [&](const BenchCase& one) {
    return one.refusal.empty() && std::ranges::any_of(one.requests(), [&](const OpenRequest& step) {
             return baseline.has(step.operation);
           });
  };
  if (std::ranges::any_of(cases, in_baseline)) return;
  throw bad_input(
      "{}: no timing in this baseline has the operator, parameters, types and shapes of a case to time",
      path);
}

std::vector<std::filesystem::path> files_read(const BenchArguments& arguments, const CaseSet& found,
                                              std::span<const BenchCase> cases) {
  std::vector<std::filesystem::path> files = files_named(found);
  files.insert(files.end(), {arguments.request.op, arguments.baseline});
  files.insert(files.end(), arguments.request.inputs.begin(), arguments.request.inputs.end());
  // Sweeps and -p lead to files that the cases do not name.
  for (const BenchCase& one : cases) {
    for (const OpenRequest& step : one.requests())
      files.insert(files.end(), step.files.begin(), step.files.end());
  }
  return files;
}

/// A model's own runs take no forced candidate, which would suit only one of its layers.
KernelSelection kernels_for_pass(const BenchArguments& arguments) {
  return {.store = arguments.candidate.empty() ? arguments.device.stored_tuning() : TuningStore()};
}

ModelOptions options_for_model(const BenchArguments& arguments, Progress& progress) {
  ModelOptions options = model_options(arguments.device, progress);
  options.kernels = kernels_for_pass(arguments);
  options.allow_unsupported = arguments.allow_unsupported;
  return options;
}

/// Runs the model once, on the first device.
ModelProblems model_problems(const BenchArguments& arguments, ModelSetup& setup) {
  const Model& model = setup.model();
  Progress progress(!arguments.report.quiet);
  ModelProblems problems =
      distinct_problems(setup, setup.start(options_for_model(arguments, progress)),
                        [&](const Node& node) { return passes_filters(arguments.filters, node); });
  setup.stop();
  if (problems.cases.empty()) {
    throw bad_input("{} has no node to time on a device{}", model.path,
                    arguments.filters.empty() ? "" : "; --filter must match a whole name, as '*conv*' does");
  }
  for (BenchCase& one : problems.cases) one.tolerance = arguments.tolerance;
  return problems;
}

std::vector<BenchResult> measure_with_progress(const BenchArguments& arguments,
                                               std::span<const BenchCase> cases, BenchOptions options,
                                               const DeviceChoice& devices) {
  Progress progress(!arguments.report.quiet);
  std::size_t current = 0;
  options.on_case = [&](std::size_t index) { current = index; };
  options.on_progress = [&](std::string_view activity) {
    const std::string& name = cases[current].name;
    progress.show(current, cases.size(), fmt::format("{}: {}", name.empty() ? "the chain" : name, activity));
  };
  options.on_note = [&](std::string_view note) {
    progress.clear();
    print_note(note);
  };
  options.on_result = [&](const BenchResult& result) {
    progress.clear();
    print_result_notes(result, arguments.report.quiet);
  };
  return Benchmark(std::move(options)).measure_all(cases, devices);
}

/// For each device that ran every row. `setup` is null for a chain. Returns the worst outcome.
ExitCode add_latencies(const BenchArguments& arguments, ModelSetup* setup, const BenchCase& first,
                       const DeviceChoice& devices, std::span<Profile> profiles) {
  Progress progress(!arguments.report.quiet);
  ModelRunner* runner =
      setup != nullptr ? &setup->choose_devices(options_for_model(arguments, progress)) : nullptr;
  const std::vector<Target> targets =
      runner != nullptr ? runner->targets() : devices.targets(IfNoneCan::take_best, first.chain->demand());
  ExitCode outcome = ExitCode::ok;
  for (Profile& profile : profiles) {
    const auto target =
        std::ranges::find(targets, profile.device.info.id, [](const Target& one) { return one.info.id; });
    if (profile.untimed > 0 || target == targets.end()) continue;
    try {
      profile.latency = runner != nullptr ? measure_latency(*setup, *runner, *target)
                                          : measure_latency(*first.chain, *target, devices.reference(),
                                                            kernels_for_pass(arguments));
    } catch (const Error& error) {
      progress.clear();
      print_error(fmt::format("{} has no latency: {}", target->info.id, error.what()));
      if (outcome != ExitCode::mismatch) outcome = error.code();
    }
  }
  return outcome;
}

ExitCode run_bench(const BenchArguments& arguments) {
  std::optional<Model> model;
  ModelInputs inputs;
  CaseSet found;
  ModelProblems problems;
  std::vector<BenchCase>& cases = problems.cases;
  const bool is_chain = !arguments.earlier.empty();
  check_kernel_flags(arguments.request.kernel);
  if (names_a_model(is_chain ? arguments.earlier.front().op : arguments.request.op)) {
    refuse_with_model(is_chain, "--then");
    refuse_with_model(!arguments.request.kernel.file.empty(), "--kernel");
    refuse_with_model(!arguments.request.params.empty(), "-p");
    refuse_with_model(!arguments.sweeps.empty(), "--sweep");
    require_runnable(model.emplace(load_model(arguments.request.op)));
    inputs = ModelFlags::open(*model, arguments.model.request(arguments.request.inputs, arguments.seed));
  } else {
    arguments.model.refuse_any();
    found = named_cases(arguments);
    cases = select_cases(arguments, found.cases);
  }
  const BenchOptions options = read_options(arguments);
  require_svg(arguments.plot);
  std::vector<std::filesystem::path> files = files_read(arguments, found, cases);
  files.insert(files.end(), inputs.files.begin(), inputs.files.end());
  const FilesRead read(files);
  std::optional<OutputFile> csv = open_report(arguments.csv, read);
  std::optional<OutputFile> plot = open_report(arguments.plot, read);
  if (csv && plot && !csv->destination().empty() && csv->destination() == plot->destination())
    throw bad_input("--csv and --plot both name {}; wanted two files", arguments.csv);

  Devices devices(arguments.device.options);
  const DeviceChoice choice = arguments.device.choice(devices);
  std::optional<ModelSetup> setup;
  if (model) {
    setup.emplace(*model, inputs, choice);
    if (arguments.fuse) setup->fuse();
    problems = model_problems(arguments, *setup);
  }
  const bool has_profile = model || is_chain;
  if (options.baseline) require_in_baseline(*options.baseline, arguments.baseline, cases);
  const std::vector<BenchResult> results = measure_with_progress(arguments, cases, options, choice);
  std::vector<Profile> profiles = has_profile ? profiles_of(results) : std::vector<Profile>();
  ExitCode outcome = overall_outcome(results);
  if (has_profile) {
    const ExitCode of_passes =
        add_latencies(arguments, setup ? &*setup : nullptr, cases.front(), choice, profiles);
    if (outcome == ExitCode::ok) outcome = of_passes;
  }
  if (options.baseline && outcome == ExitCode::ok && !any_baseline_check(results)) {
    throw bad_input("{}: this baseline has no timing of these cases on these back ends", arguments.baseline);
  }
  for (const std::string& gap :
       options.baseline ? gaps_in_gate(*options.baseline, results) : std::vector<std::string>()) {
    arguments.strict ? print_error(gap) : print_note(gap);
    if (arguments.strict && (outcome == ExitCode::ok || outcome == ExitCode::unsupported))
      outcome = ExitCode::mismatch;
  }

  const Console console =
      report_console((csv && csv->is_standard_output()) || (plot && plot->is_standard_output()));
  if (arguments.report.json) {
    Json report = bench_json(results, profiles);
    if (has_profile) report["summary"] = profile_json(profiles, problems.host_nodes);
    print_json(console, report);
  } else if (!arguments.report.quiet) {
    if (arguments.show_candidates) console.write(candidates_table(console, results));
    console.write(has_profile ? profile_table(console, profiles, problems.host_nodes.size())
                              : bench_table(console, results));
  }
  if (!arguments.report.quiet) print_tuning_notes(options, results);
  if (csv) {
    csv->write(bench_csv(results, profiles));
    csv->commit();
  }
  if (plot) {
    plot->write(has_profile ? profile_svg(is_chain ? "the chain" : arguments.request.op, profiles)
                            : plot_svg(results));
    plot->commit();
  }
  if (outcome == ExitCode::unsupported) print_error("nothing could be timed");
  const bool is_partial =
      std::ranges::any_of(profiles, [](const Profile& profile) { return profile.untimed > 0; }) ||
      any_measurement(results, [](const Measurement& one) { return one.inconclusive; });
  return outcome == ExitCode::ok && is_partial && !arguments.allow_unsupported ? ExitCode::unsupported
                                                                               : outcome;
}

}  // namespace

Command bench_command() {
  const auto state = std::make_shared<BenchArguments>();
  Command command{
      .name = "bench",
      .summary = "Verify and time an operator, suites of cases, or a model's layers",
      .examples =
          {"tensorop bench max_pool rand:f16:64x64x112x112 -p kernel_shape=3 -p strides=2 -d cl -d gles",
           "tensorop bench max_pool rand:f32:8x64x{W}x{W} -p kernel_shape=2 --sweep W=16..512:x2 --plot "
           "w.svg",
           "tensorop bench suite.json --baseline old.json --max-slowdown 5%",
           "tensorop bench model.onnx --dim batch=8 --fuse --plot profile.svg"},
      .options = {argument("OP|SUITE|MODEL", "An operator, a case file or folder, or a .onnx file",
                           state->request.op, Completes::op_or_file),
                  not_required(arguments("INPUT", "The operator's or the model's inputs, or further suites",
                                         state->request.inputs, Completes::file)),
                  list_option("--filter", "GLOB", "Time only the cases whose names match", state->filters),
                  list_option("--sweep", "K=VALUES",
                              "Replace {K} in inputs, parameters and --kernel's flags with 1,2,4 or "
                              "64..4096:64 or 64..4096:x2",
                              state->sweeps),
                  switch_option("--hot", "Reuse one set of buffers, so that small tensors stay in cache",
                                state->hot),
                  switch_option("--tune", "Search for the quickest kernel, and store it for run and bench",
                                state->tune),
                  switch_option("--show-candidates", "With --tune, list every candidate's time",
                                state->show_candidates),
                  text_option("--candidate", "TEXT", "Use this candidate, or 'default', whatever is stored",
                              state->candidate),
                  text_option("--csv", "FILE", "Also write the results as CSV", state->csv, Completes::file),
                  text_option("--plot", "FILE.svg", "Also draw a chart", state->plot, Completes::file),
                  text_option("--baseline", "FILE.json",
                              "Compare with an earlier --json report; exit 1 if slower", state->baseline,
                              Completes::file),
                  text_option("--max-slowdown", "PERCENT", "What the baseline allows (default 5%)",
                              state->max_slowdown),
                  switch_option("--strict",
                                "With --baseline, exit 1 also for a row that is too noisy, no longer runs or "
                                "is on one side only",
                                state->strict)},
      .run = [state] { return run_bench(*state); },
      .takes_tensors = true};
  add_parameter_flag(command, state->request.params);
  command.options.insert(command.options.end(),
                         {then_option(state->request, state->earlier), fuse_option(state->fuse)});
  add_kernel_flags(command, state->request.kernel);
  state->model.add_to(command, true);
  command.options.push_back(switch_option("--allow-unsupported",
                                          "Exit with 0, not 3, where a check is inconclusive; and time a "
                                          "model's other nodes where a device cannot run some",
                                          state->allow_unsupported));
  state->device.add_to(command, DeviceFlags::Count::several);
  add_tolerance_flags(command, state->tolerance);
  add_seed_flag(command, state->seed);
  state->report.add_to(command);
  return command;
}

}  // namespace tensorop

#include <algorithm>
#include <memory>
#include <nlohmann/json.hpp>

#include "backend/cache_folder.hpp"
#include "bench/benchmark.hpp"
#include "bench/plot.hpp"
#include "bench_report.hpp"
#include "command.hpp"
#include "io/json_text.hpp"
#include "io/output_file.hpp"
#include "ops/registry.hpp"
#include "report.hpp"
#include "shared_flags.hpp"
#include "tensor/text.hpp"

namespace tensorop {
namespace {

struct BenchFlags {
  std::string subject;
  std::vector<std::string> rest;
  std::vector<std::string> params;
  std::vector<std::string> filters;
  std::vector<std::string> sweeps;
  std::string csv;
  std::string plot;
  std::string baseline;
  std::string max_slowdown;
  std::string candidate;
  bool hot = false;
  bool tune = false;
  bool show_candidates = false;
  std::optional<std::uint64_t> seed;
  StatedTolerance tolerance;
  DeviceFlags devices;
  ReportFlags report;
};

bool names_a_suite(const std::string& text) {
  const auto folded = [](const OperatorSchema& schema) { return fold_name(schema.name); };
  if (std::ranges::find(all_operators(), fold_name(text), folded) != all_operators().end()) return false;
  std::error_code ignored;
  return text.find_first_of("./") != std::string::npos || std::filesystem::exists(text, ignored);
}

std::vector<Case> named_cases(const BenchFlags& flags) {
  if (!names_a_suite(flags.subject)) {
    const std::string& op = find_operator(flags.subject).name;
    return {{.name = op, .request = {.op = op, .inputs = flags.rest}}};
  }
  std::vector<std::string> paths{flags.subject};
  paths.insert(paths.end(), flags.rest.begin(), flags.rest.end());
  CaseSet found = find_cases(paths);
  if (!found.bad_files.empty()) throw bad_input("{}", found.bad_files.front().error);
  return std::move(found.cases);
}

std::vector<BenchCase> select_cases(const BenchFlags& flags) {
  std::vector<Case> cases = named_cases(flags);
  const std::size_t named = cases.size();
  std::erase_if(cases,
                [&](const Case& one) { return one.refused || !passes_filters(flags.filters, one.name); });
  if (cases.empty()) {
    throw bad_input("there is no case to time among the {} found{}", named,
                    flags.filters.empty() ? "" : "; --filter must match a whole name, as '*pool*' does");
  }
  for (Case& one : cases) {
    one.request.params.insert(one.request.params.end(), flags.params.begin(), flags.params.end());
    one.request.seed = flags.seed.value_or(one.request.seed);
    one.tolerance = flags.tolerance.over(one.tolerance);
  }
  std::vector<Sweep> sweeps;
  std::ranges::transform(flags.sweeps, std::back_inserter(sweeps), parse_sweep);
  return open_bench_cases(cases, sweeps);
}

BenchOptions read_options(const BenchFlags& flags, std::span<const BenchCase> cases) {
  if (flags.tune && !flags.candidate.empty())
    throw bad_input("--tune and --candidate both choose the kernel; give one");
  if (flags.show_candidates && !flags.tune) throw bad_input("--show-candidates needs --tune");
  if (!flags.max_slowdown.empty() && flags.baseline.empty())
    throw bad_input("--max-slowdown needs --baseline");

  const DeviceOptions& device = flags.devices.options;
  BenchOptions options{.hot = flags.hot,
                       .tune = flags.tune,
                       .keep_winners = device.use_cache && device.kernel_dir.empty(),
                       .candidate = flags.candidate,
                       .store = TuningStore(device.use_cache ? cache_folder() : "")};
  if (!flags.max_slowdown.empty()) options.max_slowdown = parse_slowdown(flags.max_slowdown);
  if (flags.baseline.empty()) return options;

  const Baseline baseline(read_json_file(flags.baseline), flags.baseline);
  const auto in_baseline = [&](const BenchCase& one) {
    return one.refusal.empty() && baseline.has(one.request.operation);
  };
  if (std::ranges::none_of(cases, in_baseline)) {
    throw bad_input(
        "{}: no timing in this baseline has the operator, parameters, types and shapes of a case to time",
        flags.baseline);
  }
  options.baseline = baseline;
  return options;
}

/// Checks that a report can be written, and that it would replace nothing that is read.
std::optional<OutputFile> open_report(const std::string& path, const BenchFlags& flags,
                                      std::span<const BenchCase> cases) {
  if (path.empty()) return std::nullopt;
  OutputFile file(path);
  std::vector<std::filesystem::path> read{flags.subject, flags.baseline};
  read.insert(read.end(), flags.rest.begin(), flags.rest.end());
  for (const BenchCase& one : cases)
    read.insert(read.end(), one.request.files.begin(), one.request.files.end());
  refuse_to_replace(file, read, "wanted another path for the report");
  return file;
}

/// `auto` is settled for each case, since the best device may not do them all.
std::vector<Target> targets_for(const BenchCase& subject, const BenchFlags& flags, Devices& devices) {
  std::vector<Target> targets;
  for (const std::string& name : flags.devices.names()) {
    std::vector<Target> found = devices.find_all(name);
    if (name == "auto" && subject.refusal.empty()) {
      try {
        found = {devices.choose(name, subject.request.operation, load_value_inputs(subject.request),
                                ReferenceFallback::forbidden)};
      } catch (const Error& error) {
        // The best device then gives the row its reason.
        if (error.code() != ExitCode::unsupported) throw;
      }
    }
    for (const Target& target : found) {
      const auto same = [&](const Target& other) { return other.info.id == target.info.id; };
      if (std::ranges::none_of(targets, same)) targets.push_back(target);
    }
  }
  return targets;
}

/// Says on standard error what the table has no room for.
void explain(const BenchResult& result, bool quiet) {
  for (const Measurement& one : result.measurements) {
    const std::string place = fmt::format("{} on {}", result.subject.name, one.device.id);
    for (const Trial& trial : one.trials) {
      if (trial.wrong)
        print_error(fmt::format("{}: candidate '{}': {}", place, trial.candidate, trial.fault));
    }
    if (one.outcome == ExitCode::unsupported) {
      print_note(fmt::format("{}: {}", place, one.message));
    } else if (!one.passed()) {
      print_error(fmt::format("{}: {}", place, one.message));
    }
    if (!one.baseline) continue;
    const Baseline::Entry& before = one.baseline->before;
    if (one.baseline->verdict == Verdict::slower) {
      print_error(fmt::format("{} is slower: {}, against {} in the baseline", place,
                              format_seconds(one.timing.median), format_seconds(before.timing.median)));
    }
    if (quiet) continue;
    if (before.device_name != one.device.name) {
      print_note(fmt::format("{}: the baseline is from another device, {}", place, before.device_name));
    }
    if (before.hot != one.hot)
      print_note(fmt::format("{}: only one of this run and the baseline is --hot", place));
  }
}

std::vector<BenchResult> measure_all(const BenchFlags& flags, std::span<const BenchCase> cases,
                                     BenchOptions options) {
  Devices devices(flags.devices.options);
  Progress progress(!flags.report.quiet);
  std::vector<BenchResult> results;
  options.on_progress = [&](std::string_view stage) {
    progress.show(results.size(), cases.size(), fmt::format("{}: {}", cases[results.size()].name, stage));
  };
  options.on_note = [&](std::string_view note) {
    progress.clear();
    print_note(note);
  };
  Benchmark benchmark(std::move(options));
  for (const BenchCase& subject : cases) {
    BenchResult result = benchmark.measure(subject, targets_for(subject, flags, devices));
    progress.clear();
    explain(result, flags.report.quiet);
    results.push_back(std::move(result));
  }
  return results;
}

void note_tuning(const BenchOptions& options, std::span<const BenchResult> results) {
  const auto any_chosen = [&](Chosen chosen) {
    return any_measurement(results,
                           [&](const Measurement& one) { return one.passed() && one.chosen == chosen; });
  };
  const std::string file = options.store.file().string();
  if (any_chosen(Chosen::from_store)) print_note(fmt::format("used stored tuning from {}", file));
  if (any_chosen(Chosen::by_search)) {
    print_note(options.keep_winners ? fmt::format("stored the tuning in {}", file)
                                    : "the tuning is not stored with --no-cache or --kernel-dir");
  }
}

ExitCode run_bench(const BenchFlags& flags) {
  const std::vector<BenchCase> cases = select_cases(flags);
  const BenchOptions options = read_options(flags, cases);
  const std::filesystem::path extension = std::filesystem::path(flags.plot).extension();
  if (!extension.empty() && extension != ".svg" && extension != ".SVG") {
    throw bad_input("--plot names {}; wanted a .svg file, which is what it draws", flags.plot);
  }
  std::optional<OutputFile> csv = open_report(flags.csv, flags, cases);
  std::optional<OutputFile> plot = open_report(flags.plot, flags, cases);
  if (csv && plot && csv->collides_with(*plot))
    throw bad_input("--csv and --plot both name {}; wanted two files", flags.csv);

  const std::vector<BenchResult> results = measure_all(flags, cases, options);
  const ExitCode outcome = overall_outcome(results);
  if (options.baseline && outcome == ExitCode::ok && !any_baseline_check(results)) {
    throw bad_input("{}: this baseline has no timing of these cases on these back ends", flags.baseline);
  }

  const Console console =
      report_console((csv && csv->is_standard_output()) || (plot && plot->is_standard_output()));
  if (flags.report.json) {
    print_json(console, bench_json(results));
  } else if (!flags.report.quiet) {
    if (flags.show_candidates) console.write(candidates_table(console, results));
    console.write(bench_table(console, results));
  }
  if (!flags.report.quiet) note_tuning(options, results);
  if (csv) {
    csv->write(bench_csv(results));
    csv->commit();
  }
  if (plot) {
    plot->write(plot_svg(results));
    plot->commit();
  }
  if (outcome == ExitCode::unsupported) print_error("nothing could be timed");
  return outcome;
}

}  // namespace

Command bench_command() {
  const auto flags = std::make_shared<BenchFlags>();
  Option inputs =
      arguments("INPUT", "The operator's inputs, or further suites", flags->rest, Completes::file);
  inputs.required = false;
  Command command{
      .name = "bench",
      .summary = "Verify and time an operator, or suites of cases",
      .examples =
          {"tensorop bench max_pool rand:f16:64x64x112x112 -p kernel_shape=3 -p strides=2 -d cl -d gles",
           "tensorop bench max_pool rand:f32:8x64x{W}x{W} -p kernel_shape=2 --sweep W=16..512:x2 --plot "
           "w.svg",
           "tensorop bench suite.json --baseline old.json --max-slowdown 5%"},
      .options = {argument("OP|SUITE", "An operator, or a case file or folder", flags->subject,
                           Completes::op_or_file),
                  inputs,
                  list_option("--filter", "GLOB", "Time only the cases whose names match", flags->filters),
                  list_option("--sweep", "K=VALUES",
                              "Replace {K} in inputs and parameters with 1,2,4 or 64..4096:64 or 64..4096:x2",
                              flags->sweeps),
                  switch_option("--hot", "Reuse one set of buffers, so that small tensors stay in cache",
                                flags->hot),
                  switch_option("--tune", "Search for the quickest kernel, and store it for run and bench",
                                flags->tune),
                  switch_option("--show-candidates", "With --tune, list every candidate's time",
                                flags->show_candidates),
                  text_option("--candidate", "TEXT", "Use this candidate, or 'default', whatever is stored",
                              flags->candidate),
                  text_option("--csv", "FILE", "Also write the results as CSV", flags->csv, Completes::file),
                  text_option("--plot", "FILE.svg", "Also draw a chart", flags->plot, Completes::file),
                  text_option("--baseline", "FILE.json",
                              "Compare with an earlier --json report; exit 1 if slower", flags->baseline,
                              Completes::file),
                  text_option("--max-slowdown", "PERCENT", "What the baseline allows (default 5%)",
                              flags->max_slowdown)},
      .run = [flags] { return run_bench(*flags); },
      .takes_tensors = true};
  add_parameter_flag(command, flags->params);
  flags->devices.add_to(command, DeviceFlags::Count::several);
  add_tolerance_flags(command, flags->tolerance);
  add_seed_flag(command, flags->seed);
  flags->report.add_to(command);
  return command;
}

}  // namespace tensorop

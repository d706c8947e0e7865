#include <fmt/format.h>

#include <algorithm>
#include <memory>

#include "backend/cache_folder.hpp"
#include "cli/command.hpp"
#include "cli/shared_flags.hpp"
#include "harness/cases/golden_runner.hpp"
#include "harness/cases/junit.hpp"
#include "harness/models/onnx_folders.hpp"
#include "io/files/signals.hpp"
#include "report/report.hpp"
#include "report/test_log.hpp"
#include "tensor/text.hpp"

namespace tensorop {
namespace {

struct CaseShare {
  std::uint64_t index = 1;
  std::uint64_t count = 1;
};

struct TestArguments {
  std::vector<std::string> paths;
  std::vector<std::string> filters;
  std::string junit;
  CaseShare shard;
  bool allow_unsupported = false;
  GoldenOptions golden;
  DeviceFlags device;
  ReportFlags report;
};

CaseShare parse_shard(std::string_view text) {
  const std::size_t slash = std::min(text.find('/'), text.size());
  const CaseShare shard{
      parse_number<std::uint64_t>(text.substr(0, slash)).value_or(0),
      parse_number<std::uint64_t>(text.substr(std::min(slash + 1, text.size()))).value_or(0)};
  if (shard.index < 1 || shard.index > shard.count) {
    throw bad_input("--shard is '{}'; wanted I/N with I from 1 to N, such as 2/4", printable(text));
  }
  return shard;
}

/// Applies --filter and --shard to cases, in the order in which they are offered.
class Selector {
 public:
  explicit Selector(const TestArguments& arguments) : arguments_(arguments) {}

  template <typename Named>
  std::vector<Named> select(const std::vector<Named>& all) {
    std::vector<Named> selected;
    for (const Named& test : all) {
      if (!passes_filters(arguments_.filters, test.name)) continue;
      if (matched_++ % arguments_.shard.count + 1 == arguments_.shard.index) selected.push_back(test);
    }
    return selected;
  }

 private:
  const TestArguments& arguments_;
  std::uint64_t matched_ = 0;
};

/// ONNX's test folders, below each path that has no case file.
std::vector<FolderCase> folders_without_cases(const TestArguments& arguments, const CaseSet& found) {
  std::vector<FolderCase> all;
  for (const std::string& path : arguments.paths) {
    const auto is_below = [&](const Case& test) {
      return test.file.string().starts_with((std::filesystem::path(path) / "").string());
    };
    std::error_code error;
    if (exists(std::filesystem::path(path) / "model.onnx", error) ||
        std::ranges::none_of(found.cases, is_below))
      std::ranges::move(find_folder_cases(path), std::back_inserter(all));
  }
  return all;
}

/// A run with nothing to run must not look like a success, and needs no driver to say so.
void require_runnable(const TestArguments& arguments, const CaseSet& found, const std::vector<Case>& selected,
                      std::size_t total) {
  std::vector<std::string> errors;
  for (const CaseSet::BadFile& bad : found.bad_files) errors.push_back(bad.error);
  for (const Case& test : selected) {
    if (test.error.empty()) return;
    errors.push_back(test.error);
  }
  if (!errors.empty()) throw bad_input("{}", fmt::join(errors, "\n"));
  if (total == 0) {
    throw bad_input(R"(no case found in {}; a case file is a *.json with "cases")",
                    fmt::join(arguments.paths, ", "));
  }
  if (arguments.filters.empty())
    throw bad_input("no case is left for this --shard: there are only {}", total);
  throw bad_input("no case of {} matches --filter {}{}; a filter matches whole names, so try '*part*'", total,
                  fmt::join(arguments.filters, ", "), arguments.shard.count > 1 ? " in this shard" : "");
}

std::vector<std::string> device_names(const TestArguments& arguments) {
  std::vector<std::string> names = arguments.device.names();
  if (!arguments.golden.update) return names;
  if (names.size() > 1 || names.front() == "all")
    throw bad_input("--update takes its answers from one device; name one, or none for ref");
  return {names.front() == "auto" ? "ref" : names.front()};
}

std::string reproduce_command(const TestArguments& arguments, const CaseResult& result) {
  std::string pattern;
  for (const char letter : result.name) {
    if (std::string_view("*?[\\").find(letter) != std::string_view::npos) pattern += '\\';
    pattern += letter;
  }
  std::string command = fmt::format("tensorop test {} --filter {} -d {}", shell_quoted(result.file.string()),
                                    shell_quoted(pattern), result.device.id);
  const auto add = [&](std::string_view flag, const auto& value) {
    if (value) command += fmt::format(" {} {}", flag, *value);
  };
  add("--seed", arguments.golden.seed);
  add("--atol", arguments.golden.tolerance.atol);
  add("--rtol", arguments.golden.tolerance.rtol);
  add("--ulp", arguments.golden.tolerance.ulp);
  add("--max-memory", arguments.device.options.max_memory);
  const std::filesystem::path& kernel_dir = arguments.device.options.kernel_dir;
  if (!kernel_dir.empty()) command += " --kernel-dir " + shell_quoted(kernel_dir.string());
  if (!arguments.golden.tuning.file().empty()) command += " --tuned";
  return command;
}

ExitCode run_tests(const TestArguments& arguments) {
  const std::vector<std::string> names = device_names(arguments);
  const CaseSet found = find_cases(arguments.paths);
  const std::vector<FolderCase> all_folders = folders_without_cases(arguments, found);
  Selector selector(arguments);
  const std::vector<Case> selected = selector.select(found.cases);
  const std::vector<FolderCase> folders = selector.select(all_folders);
  if (folders.empty()) require_runnable(arguments, found, selected, found.cases.size() + all_folders.size());
  std::optional<OutputFile> junit;
  if (!arguments.junit.empty()) junit.emplace(arguments.junit);
  if (junit && !arguments.golden.force) FilesRead(files_named(found)).refuse_to_replace(*junit);

  Devices devices(arguments.device.options);
  GoldenRunner runner(devices, names, arguments.golden);
  TestLog log(report_console(junit && junit->is_standard_output()), arguments.report,
              selected.size() + folders.size());
  for (const CaseSet::BadFile& bad : found.bad_files) {
    log.add({.name = bad.file.filename().string(),
             .file = bad.file,
             .device = runner.first_device(),
             .status = CaseStatus::failed,
             .message = bad.error,
             .reproduce = "tensorop test " + shell_quoted(bad.file.string())});
  }
  const auto run_case = [&](auto& on, const auto& test, const std::filesystem::path& file) {
    log.start_case(test.name);
    const CrashNote note(fmt::format("{}: {}", file.string(), printable(test.name)));
    for (CaseResult& result : on.run(test)) {
      if (result.status == CaseStatus::failed) result.reproduce = reproduce_command(arguments, result);
      log.add(std::move(result));
    }
  };
  for (const Case& test : selected) run_case(runner, test, test.file);
  FolderRunner folder_runner(devices, names, arguments.golden);
  for (const FolderCase& test : folders) run_case(folder_runner, test, test.folder);
  log.finish(runner.written());
  if (junit) {
    junit->write(junit_report(log.results()));
    junit->commit();
  }

  const auto malformed = [](const Case& test) { return !test.error.empty(); };
  if (!found.bad_files.empty() || folder_runner.met_bad_input() || std::ranges::any_of(selected, malformed))
    return ExitCode::bad_input;
  if (log.count(CaseStatus::failed) > 0) return ExitCode::mismatch;
  return log.count(CaseStatus::unsupported) > 0 && !arguments.allow_unsupported ? ExitCode::unsupported
                                                                                : ExitCode::ok;
}

}  // namespace

Command test_command() {
  const auto state = std::make_shared<TestArguments>();
  GoldenOptions& golden = state->golden;
  golden.on_note = print_note;
  Command command{
      .name = "test",
      .summary = "Run case files, and check each result against its golden or the reference",
      .examples = {"tensorop test goldens/ -d all --junit report.xml",
                   "tensorop test goldens/pools.json --filter 'stem*' --save-failures failures/",
                   "tensorop test goldens/ --update"},
      .options =
          {arguments("PATH", R"(A case file, or a folder: every *.json below it that has "cases")",
                     state->paths, Completes::file),
           filter_option(state->filters),
           {"--shard", "I/N", "Run every Nth case, starting with the Ith (from 1)",
            [&shard = state->shard](const std::string& text) { shard = parse_shard(text); }},
           text_option("--junit", "FILE", "Also write a JUnit XML report", state->junit, Completes::file),
           {"--save-failures", "DIR", "Keep each failure's tensors, with a case file that reproduces it",
            [&golden](const std::string& folder) { golden.save_failures = folder; }, Completes::folder},
           switch_option("--update", "Write missing .npy goldens, from ref unless a device is named",
                         golden.update),
           switch_option("--force", "Let --update replace goldens that differ, and --junit an input",
                         golden.force),
           {"--tuned", "", "Use the kernels that bench --tune stored, and not the defaults",
            [&golden](const std::string&) { golden.tuning = TuningStore(cache_folder()); }},
           allow_unsupported_option(state->allow_unsupported)},
      .run = [state] { return run_tests(*state); }};
  state->device.add_to(command, DeviceFlags::Count::several);
  add_tolerance_flags(command, golden.tolerance);
  add_seed_flag(command, golden.seed);
  state->report.add_to(command);
  return command;
}

}  // namespace tensorop

#include <fmt/ranges.h>

#include <algorithm>
#include <memory>

#include "backend/cache_folder.hpp"
#include "cli/command.hpp"
#include "commands/test_arguments.hpp"
#include "harness/runners/golden_runner.hpp"
#include "harness/runners/onnx_folders.hpp"
#include "io/files/signals.hpp"
#include "report/report.hpp"
#include "report/test_log.hpp"
#include "tensor/text.hpp"

namespace tensorop {
namespace {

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

std::vector<FolderCase> onnx_folders_below(std::span<const std::string> paths) {
  std::vector<FolderCase> all;
  for (const std::string& path : paths) std::ranges::move(find_folder_cases(path), std::back_inserter(all));
  return all;
}

std::vector<std::filesystem::path> files_of_tests(const CaseSet& found, std::span<const FolderCase> folders) {
  std::vector<std::filesystem::path> files = files_named(found);
  for (const FolderCase& test : folders) {
    files.push_back(test.folder / "model.onnx");
    std::error_code error;
    files.insert(files.end(), std::filesystem::directory_iterator(test.data_set, error), {});
  }
  return files;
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
  throw nothing_selected(arguments, total);
}

std::vector<std::string> device_names(const TestArguments& arguments) {
  std::vector<std::string> names = arguments.device.names();
  if (!arguments.golden.update) return names;
  if (names.size() > 1 || names.front() == "all")
    throw bad_input("--update takes its answers from one device; name one, or none for ref");
  return {names.front() == "auto" ? "ref" : names.front()};
}

ExitCode run_tests(const TestArguments& arguments) {
  if (names_a_model(arguments.paths.front())) return test_model(arguments);
  arguments.model.refuse_any();
  if (std::ranges::any_of(arguments.paths, names_a_model))
    throw bad_input("a model is tested on its own, and comes first");
  const std::vector<std::string> names = device_names(arguments);
  const CaseSet found = find_cases(arguments.paths);
  const std::vector<FolderCase> all_folders = onnx_folders_below(arguments.paths);
  Selector selector(arguments);
  const std::vector<Case> selected = selector.select(found.cases);
  const std::vector<FolderCase> folders = selector.select(all_folders);
  if (folders.empty()) require_runnable(arguments, found, selected, found.cases.size() + all_folders.size());
  std::optional<OutputFile> junit;
  if (!arguments.junit.empty()) junit.emplace(arguments.junit);
  if (junit && junit->replaced() && !arguments.golden.force)
    FilesRead(files_of_tests(found, all_folders)).refuse_to_replace(*junit);

  Devices devices(arguments.device.options);
  const DeviceChoice choice(devices, names);
  GoldenRunner runner(choice, arguments.golden);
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
  FolderRunner folder_runner(choice, arguments.golden);
  for (const FolderCase& test : folders) run_case(folder_runner, test, test.folder);
  const ExitCode outcome = finish_tests(arguments, log, junit, runner.written());
  const auto malformed = [](const Case& test) { return !test.error.empty(); };
  const bool is_bad =
      !found.bad_files.empty() || folder_runner.met_bad_input() || std::ranges::any_of(selected, malformed);
  return runner.write_failure().value_or(is_bad ? ExitCode::bad_input : outcome);
}

}  // namespace

Command test_command() {
  const auto state = std::make_shared<TestArguments>();
  GoldenOptions& golden = state->golden;
  golden.on_note = print_note;
  Command command{
      .name = "test",
      .summary =
          "Run case files or a model's nodes, and check each result against its golden or the reference",
      .examples = {"tensorop test goldens/ -d all --junit report.xml",
                   "tensorop test goldens/pools.json --filter 'stem*' --save-failures failures/",
                   "tensorop test goldens/ --update", "tensorop test model.onnx x.npy -d gles",
                   "tensorop test model.onnx --expect other_runtime.npz -d ref"},
      .options =
          {arguments("PATH",
                     "Case files, folders of them or of ONNX's tests; or a .onnx model, and its inputs",
                     state->paths, Completes::file),
           filter_option(state->filters),
           {"--shard", "I/N", "Run every Nth case, starting with the Ith (from 1)",
            [&shard = state->shard](const std::string& text) { shard = parse_shard(text); }},
           text_option("--junit", "FILE", "Also write a JUnit XML report", state->junit, Completes::file),
           {"--save-failures", "DIR", "Keep each failure's tensors, with a case file that reproduces it",
            [&golden](const std::string& folder) { golden.save_failures = folder; }, Completes::folder},
           switch_option("--update", "Write missing .npy goldens, from ref unless a device is named",
                         golden.update),
           switch_option(
               "--force",
               "Let --update replace goldens that differ, --save-cases older cases, and --junit an input",
               golden.force),
           {"--tuned", "", "Use the kernels that bench --tune stored, and not the defaults",
            [&golden](const std::string&) { golden.kernels.store = TuningStore(cache_folder()); }},
           fuse_option(golden.fuse),
           allow_unsupported_option(state->allow_unsupported)},
      .run = [state] { return run_tests(*state); }};
  ModelFlags& model = state->model;
  model.add_to(command, true);
  model.add(command, text_option("--expect", "ARCHIVE",
                                 "another runtime's values, as goldens and as the next nodes' inputs",
                                 state->expect, Completes::file));
  model.add(command, text_option("--save-cases", "DIR", "write its nodes as a case file, with their tensors",
                                 state->save_cases, Completes::folder));
  model.add(command,
            float_option("test its f32 nodes in f16 or bf16, as for such a run that was saved as f32",
                         model.forms.computed_in));
  model.add(command, min_snr_option("judge each node by its signal-to-noise ratio alone", state->min_snr));
  model.add(command, text_option("--plot", "FILE.svg", "draw each node's signal-to-noise ratio", state->plot,
                                 Completes::file));
  state->device.add_to(command, DeviceFlags::Count::several);
  add_tolerance_flags(command, golden.tolerance);
  add_seed_flag(command, golden.seed);
  state->report.add_to(command);
  return command;
}

}  // namespace tensorop

#include "harness/porting/bisect.hpp"

#include <algorithm>
#include <memory>
#include <nlohmann/json.hpp>

#include "cli/part_flags.hpp"
#include "report/part_report.hpp"
#include "report/report.hpp"

namespace tensorop {
namespace {

struct BisectArguments {
  PartFlags part;
  std::vector<std::string> command;
};

void print_try(const BisectReport& report) {
  const auto& [nodes, result] = report.tries.back();
  Console(stderr).line(fmt::format(
      "try {}: {} {}; the smallest that fails has {}", report.tries.size(), counted(nodes, "node"),
      result.failed() ? fmt::format("failed ({})", result.ending()) : "passed", report.part.nodes.size()));
}

void print_bisection(const BisectReport& report, const ReportFlags& flags) {
  const Console console(stdout);
  if (flags.json) {
    Json json = part_json(report.part);
    json.update({{"tries", report.tries.size()},
                 {"ending", report.result.ending()},
                 {"message", report.result.last_words}});
    return print_json(console, json);
  }
  if (flags.quiet) return;
  console.line(fmt::format("the command fails on {} of the {}, after {} {}", report.part.nodes.size(),
                           counted(report.tries.front().nodes, "node"), report.tries.size(),
                           report.tries.size() == 1 ? "try" : "tries"));
  print_part(console, report.part);
  const std::string& said = report.result.last_words;
  print_field(console, "command", report.result.ending() + (said.empty() ? "" : "\n" + said));
}

ExitCode run_bisect(const BisectArguments& arguments) {
  const FolderCommand command(arguments.command);
  OpenPartFlags open(arguments.part);
  require_runnable(open.file.model());
  BisectOptions options{arguments.part.folder};
  options.on_try = [&](const BisectReport& report) {
    open.progress.clear();
    if (!arguments.part.report.quiet && report.tries.front().result.failed()) print_try(report);
  };
  options.on_interruption = [&](const BisectReport& report) {
    print_note(report.tries.empty()
                   ? "interrupted in the first try, so nothing was written"
                   : fmt::format("interrupted; {} has the smallest part so far, of {}", arguments.part.folder,
                                 counted(std::ssize(report.part.nodes), "node")));
  };
  const BisectReport report = bisect(open.file, open.inputs, command, open.place, options);
  if (report.tries.size() > 1 &&
      std::ranges::all_of(report.tries, [](const auto& one) { return one.result.failed(); }))
    print_note(fmt::format("no try passed, so the command may fail on any model. It ended with {}\n{}",
                           report.result.ending(), report.result.last_words));
  print_bisection(report, arguments.part.report);
  return ExitCode::ok;
}

}  // namespace

Command bisect_command() {
  const auto state = std::make_shared<BisectArguments>();
  Option words =
      arguments("COMMAND", "Exits with 0 unless the test folder {} shows the fault; no shell reads it",
                state->command, Completes::file);
  words.takes_rest = true;
  Command command{
      .name = "bisect",
      .summary = "Find a smallest part of a model on which a command fails, and write it as a test folder",
      .examples = {"tensorop bisect model.onnx x.npy -o smallest -- python check.py {}"},
      .options = {words},
      .run = [state] { return run_bisect(*state); }};
  state->part.add_to(command);
  return command;
}

}  // namespace tensorop

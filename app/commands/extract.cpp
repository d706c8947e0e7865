#include <memory>
#include <nlohmann/json.hpp>

#include "cli/part_flags.hpp"
#include "report/part_report.hpp"
#include "report/report.hpp"

namespace tensorop {
namespace {

struct ExtractArguments {
  PartFlags part;
  std::vector<std::string> from;
  std::vector<std::string> to;
};

ExitCode run_extract(const ExtractArguments& arguments) {
  OpenPartFlags open(arguments.part);
  const PartSummary part =
      extract_part(open.file, open.inputs, arguments.from, arguments.to, arguments.part.folder, open.place);
  open.progress.clear();
  const Console console(stdout);
  if (arguments.part.report.json) {
    print_json(console, part_json(part));
  } else if (!arguments.part.report.quiet) {
    print_part(console, part);
  }
  return ExitCode::ok;
}

}  // namespace

Command extract_command() {
  const auto state = std::make_shared<ExtractArguments>();
  Command command{
      .name = "extract",
      .summary = "Write a part of a model as one of ONNX's test folders, with the reference's values",
      .examples = {"tensorop extract model.onnx x.npy --from block.add --to block.pool -o part"},
      .options = {list_option("--from", "VALUE", "An input of the part; by default the model's; repeats",
                              state->from),
                  list_option("--to", "VALUE", "An output of the part; by default the model's; repeats",
                              state->to)},
      .run = [state] { return run_extract(*state); }};
  state->part.add_to(command);
  return command;
}

}  // namespace tensorop

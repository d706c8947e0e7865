#include "harness/compare/compare.hpp"

#include <memory>
#include <nlohmann/json.hpp>

#include "cli/command.hpp"
#include "cli/long_progress.hpp"
#include "cli/shared_flags.hpp"
#include "harness/compare/compare_report.hpp"
#include "harness/compare/heatmap.hpp"
#include "io/archive_cache.hpp"
#include "io/formats/png.hpp"
#include "report/report.hpp"
#include "runtime/memory.hpp"

namespace tensorop {
namespace {

struct CompareArguments {
  std::string actual;
  std::string expected;
  std::string heatmap;
  bool force = false;
  std::optional<std::uint64_t> seed;
  std::optional<std::int64_t> max_memory;
  StatedTolerance tolerance;
  ReportFlags report;
};

OutputFile open_heatmap(const CompareArguments& arguments) {
  OutputFile file(arguments.heatmap);
  for (const std::string& text : {arguments.actual, arguments.expected}) {
    const auto read = source_file(text);
    if (read && !arguments.force) FilesRead({&*read, 1}).refuse_to_replace(file);
  }
  return file;
}

ExitCode compare_tensors(const CompareArguments& arguments) {
  if (arguments.actual == "-" && arguments.expected == "-")
    throw bad_input("standard input ('-') can be read only once");
  const std::uint64_t seed = arguments.seed.value_or(0);
  ArchiveCache archives;
  const TensorSource actual_source = open_source(arguments.actual, {.seed = seed, .archives = &archives});
  const TensorSource expected_source = open_source(arguments.expected, {.seed = seed, .archives = &archives});
  std::optional<OutputFile> picture;
  if (!arguments.heatmap.empty()) picture.emplace(open_heatmap(arguments));
  note_warning(actual_source);
  note_warning(expected_source);

  Spool spool(MemoryShares(arguments.max_memory.value_or(default_max_memory())).device);
  LongProgress progress(!arguments.report.quiet);
  const TensorReader actual = progress.watch(open_reader(actual_source, spool), picture ? 2 : 1, "comparing");
  const TensorReader expected = open_reader(expected_source, spool);
  // Nothing is known of how they were computed, so the default allows for one rounded operation.
  const Comparison comparison =
      compare(actual, expected, arguments.tolerance.or_defaults(default_tolerance(expected.dtype(), 1)));

  std::string legend;
  if (picture && comparison.comparable()) {
    const Heatmap heatmap = draw_heatmap(comparison, actual, expected);
    picture->write(encode_png(heatmap.image));
    picture->commit();
    legend = heatmap.legend;
  }
  progress.clear();
  if (picture && !comparison.comparable()) {
    print_note("no heatmap was drawn, since that takes tensors of one type and shape");
  }

  const Console console = report_console(picture && picture->is_standard_output());
  const bool match = comparison.match();
  if (arguments.report.json) {
    print_json(console, comparison_json(comparison));
  } else if (!match || !arguments.report.quiet) {
    console.line(console.styled(match ? Style::good : Style::bad, match ? "ok: " : "MISMATCH: ") +
                 comparison_text(comparison));
    if (!legend.empty()) console.line(fmt::format("heatmap {}: {}", arguments.heatmap, hang(legend, 2)));
  }
  return match ? ExitCode::ok : ExitCode::mismatch;
}

}  // namespace

Command compare_command() {
  const auto state = std::make_shared<CompareArguments>();
  Command command{
      .name = "compare",
      .summary = "Compare two tensors on the host, and say where and by how much they differ",
      .examples = {"tensorop compare y.npy golden.npz:y --rtol 1e-3 --heatmap errors.png",
                   "tensorop compare raw:f16:1x64x56x56:dump.bin golden.npy --ulp 2 --json"},
      .options = {argument("ACTUAL", "The tensor to judge", state->actual, Completes::file),
                  argument("EXPECTED", "The tensor that is right", state->expected, Completes::file),
                  text_option("--heatmap", "FILE.png", "Draw where the errors are", state->heatmap,
                              Completes::file),
                  switch_option("--force", "Allow the heatmap to replace one of the two", state->force)},
      .run = [state] { return compare_tensors(*state); },
      .takes_tensors = true};
  add_tolerance_flags(command, state->tolerance);
  add_seed_flag(command, state->seed);
  add_memory_flag(command, state->max_memory);
  state->report.add_to(command);
  return command;
}

}  // namespace tensorop

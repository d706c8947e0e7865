#include "commands/test_arguments.hpp"

#include <fmt/ranges.h>

#include "harness/cases/junit.hpp"

namespace tensorop {

Error nothing_selected(const TestArguments& arguments, std::size_t total) {
  if (arguments.filters.empty())
    return bad_input("no case is left for this --shard: there are only {}", total);
  return bad_input("no case of {} matches --filter {}{}; a filter matches whole names, so try '*part*'",
                   total, fmt::join(arguments.filters, ", "),
                   arguments.shard.count > 1 ? " in this shard" : "");
}

std::string reproduce_command(const TestArguments& arguments, const CaseResult& result) {
  std::string pattern;
  for (const char letter : result.name) {
    if (std::string_view("*?[\\").find(letter) != std::string_view::npos) pattern += '\\';
    pattern += letter;
  }
  std::string command = "tensorop test " + shell_quoted(result.file.string());
  if (names_a_model(arguments.paths.front())) {
    for (const std::string& input : std::span(arguments.paths).subspan(1))
      command += " " + shell_quoted(input);
    if (!arguments.model.inputs.empty()) command += " --inputs " + shell_quoted(arguments.model.archive());
    if (!arguments.expect.empty()) command += " --expect " + shell_quoted(arguments.expect);
    for (const std::string& pair : arguments.model.forms.renames.texts())
      command += " --rename " + shell_quoted(pair);
    const MemberForms& forms = arguments.model.forms;
    if (forms.layout)
      command += forms.layout == MemberForms::Layout::nhwc ? " --layout nhwc" : " --layout nchw";
    if (forms.computed_in) command += fmt::format(" --float {}", name_of(*forms.computed_in));
    for (const auto& [name, extent] : arguments.model.dims)
      command += " --dim " + shell_quoted(fmt::format("{}={}", name, extent));
  }
  command += fmt::format(" --filter {} -d {}", shell_quoted(pattern), result.device.id);
  const auto add = [&](std::string_view flag, const auto& value) {
    if (value) command += fmt::format(" {} {}", flag, *value);
  };
  if (arguments.golden.fuse) command += " --fuse";
  add("--seed", arguments.golden.seed);
  add("--min-snr", arguments.min_snr);
  add("--atol", arguments.golden.tolerance.atol);
  add("--rtol", arguments.golden.tolerance.rtol);
  add("--ulp", arguments.golden.tolerance.ulp);
  add("--max-memory", arguments.device.options.max_memory);
  const std::filesystem::path& kernel_dir = arguments.device.options.kernel_dir;
  if (!kernel_dir.empty()) command += " --kernel-dir " + shell_quoted(kernel_dir.string());
  if (!arguments.golden.kernels.store.file().empty()) command += " --tuned";
  return command;
}

ExitCode finish_tests(const TestArguments& arguments, TestLog& log, std::optional<OutputFile>& junit,
                      std::span<const std::filesystem::path> written) {
  log.finish(written);
  if (junit) {
    junit->write(junit_report(log.results()));
    junit->commit();
  }
  return exit_code_for(log.verdict(), arguments.allow_unsupported);
}

}  // namespace tensorop

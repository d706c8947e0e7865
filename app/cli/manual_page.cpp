#include "cli/manual_page.hpp"

#include <fmt/core.h>

#include "cli/help.hpp"

namespace tensorop {
namespace {

// One line of text, whose dashes and quotes survive being pasted into a shell.
std::string roff(std::string_view text) {
  std::string line = "\\&";
  for (const char letter : text) {
    switch (letter) {
      case '\\':
        line += "\\e";
        break;
      case '-':
        line += "\\-";
        break;
      case '\'':
        line += "\\(aq";
        break;
      case '"':
        line += "\\(dq";
        break;
      default:
        line += letter;
    }
  }
  return line + '\n';
}

std::string tagged_list(const Glossary& glossary) {
  std::string text;
  for (const auto& [term, meaning] : glossary) text += ".TP\n.B " + roff(term) + roff(meaning);
  return text;
}

std::string command_section(const Command& command) {
  std::string text = ".SS " + roff(usage(command)) + roff(command.summary + ".");
  text += tagged_list(positional_help(command)) + tagged_list(flag_help(command)) + ".PP\nExamples:\n";
  for (const std::string& example : command.examples) text += ".IP\n" + roff(example);
  return text;
}

}  // namespace

std::string manual_page(std::span<const Command> commands) {
  std::string page = fmt::format(".TH TENSOROP 1 \"\" \"{}\"\n.nh\n.ad l\n", version_line());
  page += ".SH NAME\ntensorop \\- run an ONNX model or a tensor operator on a GPU, time it and check it\n";
  page += ".SH SYNOPSIS\n.B tensorop\nCOMMAND [ARGUMENT...] [FLAG...]\n";
  page += ".SH DESCRIPTION\n" + roff(program_summary) + ".SH COMMANDS\n";
  for (const Command& command : commands) page += command_section(command);
  page += ".SH TENSORS\n" + tagged_list(tensor_source_help());
  page += ".SH EXIT STATUS\n" + tagged_list(exit_code_help());
  return page + ".SH ENVIRONMENT\n" +
         tagged_list(
             {{"TENSOROP_DEVICE", "Stands in for -d"},
              {"TENSOROP_DISPATCH_WORK", "The most arithmetic operations in one dispatch; 0 for no bound"},
              {"XDG_CACHE_HOME", "Compiled programs and tuning results are kept in tensorop/ below it"},
              {"TMPDIR", "Takes tensors that are beyond --max-memory and have no file of their own"},
              {"NO_COLOR", "Turns colour off"}}) +
         ".SH SEE ALSO\n" +
         roff(
             "The manual, in share/doc/tensorop/ below the prefix that the program is installed in. The "
             "kernels' sources are in share/tensorop/.");
}

}  // namespace tensorop

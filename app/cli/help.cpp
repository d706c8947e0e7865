#include "cli/help.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "report/table.hpp"

namespace tensorop {
namespace {

void section(const Console& console, std::string_view title, const TextTable& table) {
  console.line();
  console.line(console.styled(Style::bold, title));
  console.write(table.text(2));
}

TextTable table_of(const Glossary& glossary) {
  TextTable table;
  for (const auto& [term, meaning] : glossary) table.add({term, meaning});
  return table;
}

}  // namespace

Glossary positional_help(const Command& command) {
  Glossary positionals;
  for (const Option& option : command.options) {
    if (option.positional()) positionals.emplace_back(option.names, option.help);
  }
  return positionals;
}

Glossary flag_help(const Command& command) {
  Glossary flags;
  for (const Option& option : command.options) {
    if (option.positional()) continue;
    flags.emplace_back(fmt::format("{} {}", fmt::join(option.spellings(), ", "), option.value), option.help);
  }
  flags.emplace_back("-h, --help", "Show this help");
  return flags;
}

Glossary tensor_source_help() {
  return {{"x.npy, photo.png, photo.jpg", "A file or a pipe, recognised by its content"},
          {"a.npz:key, m.safetensors:key", "One member of an archive"},
          {"m.safetensors.index.json:key", "One member of a sharded checkpoint"},
          {"input_0.pb, model.onnx:name", "An ONNX tensor, or a model's initialiser"},
          {"raw:f32:2x3:dump.bin", "Bare little-endian data"},
          {"2, -0.5, [1,2,3], none",
           "A literal, of the type that the operator needs; an optional input left out"},
          {"rand:f32:2x3, rand:i32:8:0..7", "Uniform values, fixed by --seed"},
          {R"({"dtype":"f32","shape":[2],"data":[1,2]})", "Inline"},
          {"-", "Standard input"}};
}

Glossary exit_code_help() {
  return {{"0", "Done, and every check held"},
          {"1", "A mismatch, a failed case or a slowdown"},
          {"2", "Bad usage, parameters or input"},
          {"3", "No such device, or it cannot do the job"},
          {"4", "The driver or the disk failed"}};
}

std::string usage(const Command& command) {
  std::string text = "tensorop " + command.name;
  for (const Option& option : command.options) {
    if (!option.positional() || option.takes_rest) continue;
    const std::string name = option.names + (option.repeats ? "..." : "");
    text += option.required ? " " + name : " [" + name + "]";
  }
  const auto rest = std::ranges::find(command.options, true, &Option::takes_rest);
  return text + " [FLAG...]" + (rest == command.options.end() ? "" : " -- " + rest->names + "...");
}

void print_command_help(const Console& console, const Command& command) {
  console.line(command.summary + "\n");
  console.line(console.styled(Style::bold, "Usage: ") + usage(command));
  console.write(table_of(positional_help(command)).text(2));
  section(console, "Flags", table_of(flag_help(command)));
  if (command.takes_tensors) section(console, "Tensors", table_of(tensor_source_help()));
  TextTable examples;
  for (const std::string& example : command.examples) examples.add({example});
  section(console, "Examples", examples);
}

void print_program_help(const Console& console, std::span<const Command> commands) {
  console.line(fmt::format("{}\n", program_summary));
  console.line(console.styled(Style::bold, "Usage: ") + "tensorop COMMAND [ARGUMENT...] [FLAG...]");
  TextTable list;
  TextTable examples;
  for (const Command& command : commands) {
    list.add({command.name, command.summary});
    if (!command.examples.empty()) examples.add({command.examples.front()});
  }
  section(console, "Commands", list);
  section(console, "Examples", examples);
  section(console, "Exit codes", table_of(exit_code_help()));
  console.line("\n'tensorop COMMAND --help' tells more, and 'tensorop --version' gives the release.");
}

}  // namespace tensorop

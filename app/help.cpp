#include "help.hpp"

#include <fmt/format.h>

#include "table.hpp"

namespace tensorop {
namespace {

void section(const Console& console, std::string_view title, const Table& table) {
  console.line();
  console.line(console.styled(Style::bold, title));
  console.write(table.text(2));
}

Table tensor_sources() {
  Table table;
  table.add({"x.npy, photo.png", "A file or a pipe, recognised by its content"});
  table.add({"a.npz:key, m.safetensors:key", "One member of an archive"});
  table.add({"raw:f32:2x3:dump.bin", "Bare little-endian data"});
  table.add({"rand:f32:2x3, rand:i32:8:0..7", "Uniform values, fixed by --seed"});
  table.add({R"({"dtype":"f32","shape":[2],"data":[1,2]})", "Inline"});
  table.add({"-", "Standard input"});
  return table;
}

}  // namespace

std::string usage(const Command& command) {
  std::string text = "tensorop " + command.name;
  for (const Option& option : command.options) {
    if (!option.positional()) continue;
    const std::string name = option.names + (option.repeats ? "..." : "");
    text += option.required ? " " + name : " [" + name + "]";
  }
  return text + " [FLAG...]";
}

void print_command_help(const Console& console, const Command& command) {
  console.line(command.summary + "\n");
  console.line(console.styled(Style::bold, "Usage: ") + usage(command));
  Table positionals;
  Table flags;
  for (const Option& option : command.options) {
    if (option.positional()) {
      positionals.add({option.names, option.help});
    } else {
      flags.add({fmt::format("{} {}", fmt::join(option.spellings(), ", "), option.value), option.help});
    }
  }
  flags.add({"-h, --help", "Show this help"});
  console.write(positionals.text(2));
  section(console, "Flags", flags);
  if (command.takes_tensors) section(console, "Tensors", tensor_sources());
  Table examples;
  for (const std::string& example : command.examples) examples.add({example});
  section(console, "Examples", examples);
}

void print_program_help(const Console& console, std::span<const Command> commands) {
  console.line(
      "Runs one tensor operator on a GPU, and says how long it took and whether the result is right.\n");
  console.line(console.styled(Style::bold, "Usage: ") + "tensorop COMMAND [ARGUMENT...] [FLAG...]");
  Table list;
  Table examples;
  for (const Command& command : commands) {
    list.add({command.name, command.summary});
    if (!command.examples.empty()) examples.add({command.examples.front()});
  }
  section(console, "Commands", list);
  section(console, "Examples", examples);
  Table codes;
  codes.add({"0", "Done, and every check held"});
  codes.add({"1", "A mismatch, a failed case or a slowdown"});
  codes.add({"2", "Bad usage, parameters or input"});
  codes.add({"3", "No such device, or it cannot do the job"});
  codes.add({"4", "The driver or the disk failed"});
  section(console, "Exit codes", codes);
  console.line("\n'tensorop COMMAND --help' tells more, and 'tensorop --version' gives the release.");
}

}  // namespace tensorop

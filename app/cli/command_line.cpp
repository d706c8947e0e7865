#include "cli/command_line.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "cli/help.hpp"
#include "tensor/text.hpp"

namespace tensorop {
namespace {

Error unknown_flag(const Command& command, const std::string& word) {
  std::vector<std::string> known;
  for (const Option& option : command.options) {
    if (!option.positional()) known.push_back(option.spellings().back());
  }
  const std::string flag = printable(word.substr(0, word.find('=')));
  return bad_input("{0} has no flag {1}; did you mean {2}? See 'tensorop {0} --help'", command.name, flag,
                   nearest_name(flag, known));
}

void take_positionals(const Command& command, const std::vector<std::string>& remaining) {
  std::vector<std::string> words;
  bool flags_ended = false;
  for (const std::string& word : remaining) {
    if (!flags_ended && word == "--") {
      flags_ended = true;
    } else if (!flags_ended && word.size() > 1 && word.starts_with('-') && !word.starts_with("-:")) {
      throw unknown_flag(command, word);
    } else {
      words.push_back(word);
    }
  }
  auto next = words.begin();
  for (const Option& option : command.options) {
    if (!option.positional()) continue;
    if (next == words.end() && option.required)
      throw bad_input("{} is missing; usage: {}", option.names, usage(command));
    for (bool first = true; next != words.end() && (first || option.repeats); first = false)
      option.take(*next++);
  }
  if (next != words.end())
    throw bad_input("'{}' is one argument too many; usage: {}", printable(*next), usage(command));
}

}  // namespace

bool parse_command_line(const Command& command, const std::vector<std::string>& words) {
  // Positional arguments are left over on purpose: CLI11 would split one that looks like "[a,b]".
  CLI::App app;
  app.allow_extras();
  for (const Option& option : command.options) {
    if (option.positional()) continue;
    if (option.value.empty()) {
      app.add_flag(option.names)->disable_flag_override();
    } else {
      app.add_option(option.names)
          ->type_name(option.value)
          ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
    }
  }
  try {
    app.parse(std::vector<std::string>(words.rbegin(), words.rend()));
  } catch (const CLI::CallForHelp&) {
    return false;
  } catch (const CLI::ParseError& error) {
    throw bad_input("{}; see 'tensorop {} --help'", error.what(), command.name);
  }

  take_positionals(command, app.remaining());
  for (const Option& option : command.options) {
    if (option.positional()) continue;
    const std::string flag = option.spellings().back();
    for (const std::string& value : app.get_option(flag)->results()) {
      // An unset shell variable must not switch a check off.
      if (value.empty()) throw bad_input("{} is empty; wanted {}", flag, option.value);
      option.take(value);
    }
  }
  return true;
}

}  // namespace tensorop

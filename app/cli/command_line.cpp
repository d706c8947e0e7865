#include "cli/command_line.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include "cli/help.hpp"
#include "io/formats/literal.hpp"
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

void take_positionals(const Command& command, const std::vector<std::string>& remaining, bool first_step) {
  std::vector<std::string> words;
  bool flags_ended = false;
  for (const std::string& word : remaining) {
    if (!flags_ended && word == "--") {
      flags_ended = true;
    } else if (!flags_ended && word.size() > 1 && word.starts_with('-') && !word.starts_with("-:") &&
               !is_literal(word)) {
      throw unknown_flag(command, word);
    } else {
      words.push_back(word);
    }
  }
  auto next = words.begin();
  for (const Option& option : command.options) {
    if (!option.positional() || option.takes_rest || (!first_step && !option.repeats)) continue;
    if (next == words.end() && option.required)
      throw bad_input("{} is missing; usage: {}", option.names, usage(command));
    for (bool first = true; next != words.end() && (first || option.repeats); first = false)
      option.take(*next++);
  }
  if (next != words.end())
    throw bad_input("'{}' is one argument too many; usage: {}", printable(*next), usage(command));
}

bool parse_step(const Command& command, std::span<const std::string> words, bool first_step) {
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

  take_positionals(command, app.remaining(), first_step);
  for (const Option& option : command.options) {
    if (option.positional()) continue;
    const std::string flag = option.spellings().back();
    for (const std::string& value : app.get_option(flag)->results()) {
      // An unset shell variable must not switch a check off.
      if (value.empty()) throw bad_input("{} is empty; wanted {}", flag, option.value);
      option.take(value);
    }
    if (option.required && app.get_option(flag)->results().empty())
      throw bad_input("{} {} is missing; see 'tensorop {} --help'", option.spellings().front(), option.value,
                      command.name);
  }
  return true;
}

}  // namespace

// Each step of a chain is parsed in turn, since the order of its words says which step they belong to.
bool parse_command_line(const Command& command, const std::vector<std::string>& words) {
  if (const auto rest = std::ranges::find(command.options, true, &Option::takes_rest);
      rest != command.options.end()) {
    const auto dashes = std::ranges::find(words, "--");
    const bool is_given = words.end() - dashes > 1;
    const auto asks_for_help = [](const std::string& word) { return word == "--help" || word == "-h"; };
    if (!is_given && std::ranges::none_of(words, asks_for_help))
      throw bad_input("{} is missing; usage: {}", rest->names, usage(command));
    if (is_given) std::for_each(dashes + 1, words.end(), rest->take);
    return parse_step(command, {words.begin(), dashes}, true);
  }
  constexpr std::string_view flag = "--then";
  const auto then = std::ranges::find(command.options, flag, &Option::names);
  const auto starts_a_step = [&](const std::string& word) {
    return then != command.options.end() && word.substr(0, word.find('=')) == flag;
  };
  for (auto start = words.begin();;) {
    const auto end = std::find_if(start, words.end(), starts_a_step);
    if (!parse_step(command, {start, end}, start == words.begin())) return false;
    if (end == words.end()) return true;
    start = end + 1;
    std::string op = end->substr(std::min(flag.size() + 1, end->size()));
    if (*end == flag && start != words.end()) op = *start++;
    if (op.empty() || op.starts_with('-')) throw bad_input("--then wants an operator after it");
    then->take(op);
  }
}

}  // namespace tensorop

// The shells' scripts only ask the program, so they never go out of date.

#include <fmt/format.h>

#include <algorithm>
#include <memory>

#include "cli/command.hpp"
#include "cli/terminal.hpp"
#include "ops/registry.hpp"
#include "tensor/text.hpp"

namespace tensorop {
namespace {

constexpr std::string_view bash_script = R"sh(_tensorop() {
  local line=${COMP_LINE:0:COMP_POINT} reply
  mapfile -t reply < <("${1/#\~/$HOME}" completion --line "$line" 2>/dev/null)
  # bash completes only what follows the last = or :, so the part of the word before that is left off.
  local word=${line##*[[:space:]]}
  local kept=${word%"$2"}
  COMPREPLY=("${reply[@]:1}")
  COMPREPLY=("${COMPREPLY[@]#"$kept"}")
  case ${reply[0]} in
    files)
      compopt -o default -o filenames
      [[ $2 != @* ]] || mapfile -t COMPREPLY < <(compgen -f -P @ -- "${2#@}")
      ;;
    folders) compopt -o dirnames ;;
    keys) compopt -o nospace ;;
  esac
}
complete -F _tensorop tensorop
)sh";

constexpr std::string_view zsh_script = R"sh(#compdef tensorop
_tensorop() {
  local -a reply
  reply=("${(@f)$(${~words[1]} completion --line "${(j: :)words[1,CURRENT-1]} $PREFIX" 2>/dev/null)}")
  case $reply[1] in
    files) compadd -- $reply[2,-1] || { compset -P '(*=|)@' || compset -P '--*='; _files } ;;
    folders) _files -/ ;;
    keys) compadd -S '' -- $reply[2,-1] ;;
    *) compadd -- $reply[2,-1] ;;
  esac
}
if [[ $funcstack[1] == _tensorop ]]; then _tensorop "$@"; else compdef _tensorop tensorop; fi
)sh";

struct Offer {
  /// "words"; "keys", which take no space after them; or "files" or "folders", should no word fit.
  std::string_view kind = "words";
  std::vector<std::string> words;
};

/// The last word is the one being typed, and may be empty.
std::vector<std::string> split_line(std::string_view line) {
  std::vector<std::string> words(1);
  char quote = 0;
  for (std::size_t i = 0; i < line.size(); ++i) {
    const char letter = line[i];
    if (letter == '\\' && quote != '\'' && i + 1 < line.size()) {
      words.back() += line[++i];
    } else if (quote != 0 ? letter == quote : letter == '\'' || letter == '"') {
      quote = quote != 0 ? '\0' : letter;
    } else if (quote != 0 || letter != ' ') {
      words.back() += letter;
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  return words;
}

Offer parameter_offer(const std::string& op, const std::string& typed) {
  if (typed.find('@') != std::string::npos) return {"files"};
  const bool at_value = typed.find('=') != std::string::npos;
  Offer offer{at_value ? "words" : "keys"};
  for (const OperatorSchema& schema : all_operators()) {
    if (fold_name(schema.name) != fold_name(op)) continue;
    for (const ParamSchema& param : schema.params) {
      std::vector<std::string> values =
          param.kind == ParamKind::flag ? std::vector<std::string>{"0", "1"} : param.choices;
      if (!at_value) values = {""};
      for (const std::string& value : values) offer.words.push_back(fmt::format("{}={}", param.name, value));
    }
  }
  return offer;
}

Offer value_offer(const Option& option, const std::string& op, const std::string& typed) {
  Offer offer;
  switch (option.completes) {
    case Completes::file:
      return {"files"};
    case Completes::folder:
      return {"folders"};
    case Completes::shell:
      return {"words", {"bash", "zsh"}};
    case Completes::parameter:
      return parameter_offer(op, typed);
    case Completes::device:
      offer.words = {"auto", "cl", "gles", "vk", "ref"};
      if (option.repeats) offer.words.emplace_back("all");
      break;
    case Completes::op_or_file:
      offer.kind = "files";
      [[fallthrough]];
    case Completes::op:
      for (const OperatorSchema& schema : all_operators()) offer.words.push_back(schema.name);
      break;
    case Completes::nothing:
      break;
  }
  return offer;
}

/// `words` are those after the command's name.
Offer command_offer(const Command& command, std::span<const std::string> words) {
  const std::string& typed = words.back();
  std::vector<std::string> positionals;
  const Option* awaiting_value = nullptr;
  for (const std::string& word : words.first(words.size() - 1)) {
    if (std::exchange(awaiting_value, nullptr) != nullptr) continue;
    if (word == "-" || !word.starts_with('-')) positionals.push_back(word);
    for (const Option& option : command.options) {
      if (!option.value.empty() && std::ranges::count(option.spellings(), word) > 0) awaiting_value = &option;
    }
  }
  const std::string op = positionals.empty() ? "" : positionals.front();
  if (awaiting_value != nullptr) return value_offer(*awaiting_value, op, typed);

  Offer flags{"words", {"--help"}};
  std::size_t position = 0;
  for (const Option& option : command.options) {
    if (!option.positional()) {
      flags.words.push_back(option.spellings().back());
    } else if (!typed.starts_with('-') && (position++ == positionals.size() || option.repeats)) {
      return value_offer(option, op, typed);
    }
  }
  return typed.find('=') == std::string::npos ? flags : Offer{"files"};
}

std::string complete(const std::string& line) {
  const std::vector<std::string> words = split_line(line);
  Offer offer;
  for (const Command& command : all_commands()) {
    if (words.size() == 2) offer.words.push_back(command.name);
    if (words.size() > 2 && words[1] == command.name)
      offer = command_offer(command, std::span(words).subspan(2));
  }
  std::string reply = fmt::format("{}\n", offer.kind);
  for (const std::string& word : offer.words) {
    if (word.starts_with(words.back())) reply += word + "\n";
  }
  return reply;
}

struct CompletionArguments {
  std::string shell;
  std::string line;
};

ExitCode print_completion(const CompletionArguments& arguments) {
  const Console console(stdout);
  if (!arguments.line.empty()) {
    console.write(complete(arguments.line));
  } else if (arguments.shell == "bash" || arguments.shell == "zsh") {
    console.write(arguments.shell == "bash" ? bash_script : zsh_script);
  } else {
    throw bad_input("SHELL is '{}'; wanted bash or zsh", printable(arguments.shell));
  }
  return ExitCode::ok;
}

}  // namespace

Command completion_command() {
  const auto state = std::make_shared<CompletionArguments>();
  return {.name = "completion",
          .summary = "Print a script that completes commands, flags, operators and their parameters",
          .examples = {"source <(tensorop completion bash)",
                       "source <(tensorop completion zsh)   # after compinit"},
          .options = {not_required(argument("SHELL", "bash or zsh", state->shell, Completes::shell)),
                      text_option("--line", "TEXT",
                                  "Print what could complete this command line; the scripts call it",
                                  state->line)},
          .run = [state] { return print_completion(*state); }};
}

}  // namespace tensorop

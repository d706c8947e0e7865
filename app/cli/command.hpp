#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "tensor/error.hpp"

namespace tensorop {

/// What a shell should offer for a value.
enum class Completes { nothing, file, folder, device, op, op_or_file, parameter, shell };

/// A flag or a positional argument. The parser, --help and completion are all made from these.
struct Option {
  std::string names;  ///< "-o,--output", or "INPUT" for a positional argument.
  std::string value;  ///< What help calls the value; empty for a switch or a positional argument.
  std::string help;
  std::function<void(const std::string&)> take;  ///< Called once for each use. May throw bad_input.
  Completes completes = Completes::nothing;
  bool repeats = false;
  bool required = false;
  bool takes_rest = false;  ///< Whether it is all the words after "--", whatever they look like.

  [[nodiscard]] bool positional() const { return !names.starts_with('-'); }
  [[nodiscard]] std::vector<std::string> spellings() const;
};

struct Command {
  std::string name;
  std::string summary;
  std::vector<std::string> examples;  ///< Whole command lines.
  std::vector<Option> options;        ///< They write to state that `run` keeps alive.
  std::function<ExitCode()> run;
  bool takes_tensors = false;  ///< Whether help lists the ways to name one.
};

Option switch_option(std::string names, std::string help, bool& target);
Option text_option(std::string names, std::string value, std::string help, std::string& target,
                   Completes completes = Completes::nothing);
/// Takes one value, and repeats.
Option list_option(std::string names, std::string value, std::string help, std::vector<std::string>& target,
                   Completes completes = Completes::nothing);
/// A positional argument: exactly one, or one and more.
Option argument(std::string name, std::string help, std::string& target, Completes completes);
Option arguments(std::string name, std::string help, std::vector<std::string>& target, Completes completes);
Option required(Option option);
Option not_required(Option option);

/// These refuse anything else, naming `flag`.
std::uint64_t parse_count(const std::string& text, const std::string& flag);
double parse_non_negative(const std::string& text, const std::string& flag);

Command run_command();
Command test_command();
Command bench_command();
Command compare_command();
Command autocast_command();
Command extract_command();
Command bisect_command();
Command show_command();
Command selftest_command();
Command devices_command();
Command ops_command();
Command completion_command();

/// In the order of --help.
std::vector<Command> all_commands();

}  // namespace tensorop

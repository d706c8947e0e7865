#include "cli/command.hpp"

#include <cmath>

#include "tensor/text.hpp"

namespace tensorop {

std::vector<std::string> Option::spellings() const {
  const std::size_t comma = names.find(',');
  if (comma == std::string::npos) return {names};
  return {names.substr(0, comma), names.substr(comma + 1)};
}

Option switch_option(std::string names, std::string help, bool& target) {
  return {std::move(names), "", std::move(help), [&target](const std::string&) { target = true; }};
}

Option text_option(std::string names, std::string value, std::string help, std::string& target,
                   Completes completes) {
  return {std::move(names), std::move(value), std::move(help),
          [&target](const std::string& text) { target = text; }, completes};
}

Option list_option(std::string names, std::string value, std::string help, std::vector<std::string>& target,
                   Completes completes) {
  return {std::move(names), std::move(value),
          std::move(help),  [&target](const std::string& text) { target.push_back(text); },
          completes,        true};
}

Option argument(std::string name, std::string help, std::string& target, Completes completes) {
  Option option = text_option(std::move(name), "", std::move(help), target, completes);
  option.required = true;
  return option;
}

Option arguments(std::string name, std::string help, std::vector<std::string>& target, Completes completes) {
  Option option = list_option(std::move(name), "", std::move(help), target, completes);
  option.required = true;
  return option;
}

Option required(Option option) {
  option.required = true;
  return option;
}

Option not_required(Option option) {
  option.required = false;
  return option;
}

std::uint64_t parse_count(const std::string& text, const std::string& flag) {
  const auto count = parse_number<std::uint64_t>(text);
  if (!count) throw bad_input("{} is '{}'; wanted a whole number, 0 or more", flag, printable(text));
  return *count;
}

double parse_non_negative(const std::string& text, const std::string& flag) {
  const auto number = parse_number<double>(text);
  if (!number || !std::isfinite(*number) || *number < 0) {
    throw bad_input("{} is '{}'; wanted a finite number, 0 or more", flag, printable(text));
  }
  return *number;
}

std::vector<Command> all_commands() {
  return {run_command(),      test_command(),    bench_command(),  compare_command(),
          autocast_command(), extract_command(), bisect_command(), show_command(),
          selftest_command(), devices_command(), ops_command(),    completion_command()};
}

}  // namespace tensorop

#include "model/extent_formula.hpp"

#include <algorithm>

#include "tensor/text.hpp"

namespace tensorop {
namespace {

struct Operand {
  char operation;
  std::string word;
};

std::vector<Operand> operands_in(const std::string& formula) {
  std::vector<Operand> operands{{'+'}};
  for (const char letter : formula) {
    if (letter == '+' || letter == '-' || letter == '*') {
      operands.push_back({letter});
    } else if (letter != ' ') {
      operands.back().word += letter;
    }
  }
  const auto is_odd = [](const Operand& one) {
    return one.word.empty() || one.word.find_first_of("()/,%") != std::string::npos;
  };
  // "batch-size" is a name, where "length - 1" is a formula.
  const bool has_hyphen = formula.find('-') != std::string::npos && formula.find(" - ") == std::string::npos;
  if (operands.size() == 1 || has_hyphen || std::ranges::any_of(operands, is_odd)) return {{'+', formula}};
  return operands;
}

}  // namespace

std::vector<std::string> symbols_in(const std::string& formula) {
  std::vector<std::string> symbols;
  for (const Operand& operand : operands_in(formula)) {
    if (operand.word == formula || !parse_number<std::int64_t>(operand.word)) symbols.push_back(operand.word);
  }
  return symbols;
}

std::optional<std::int64_t> extent_of(
    const std::string& formula, const std::function<std::int64_t(const std::string&)>& value_of_symbol) {
  std::int64_t sum = 0;
  std::int64_t term = 0;
  for (const auto& [operation, word] : operands_in(formula)) {
    const auto number = word == formula ? std::nullopt : parse_number<std::int64_t>(word);
    const std::int64_t value = number ? *number : value_of_symbol(word);
    if (operation == '*' ? __builtin_mul_overflow(term, value, &term)
                         : __builtin_add_overflow(sum, term, &sum))
      return std::nullopt;
    if (operation != '*') term = operation == '-' ? -value : value;
  }
  return __builtin_add_overflow(sum, term, &sum) || sum < 0 ? std::nullopt : std::optional(sum);
}

}  // namespace tensorop

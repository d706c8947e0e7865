#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <utility>

#include "families/map/term.hpp"

namespace tensorop {

/// An element-wise function, as a row of the table. Its operands are elements, of which the last may be
/// parameters. What it returns is converted to the type that the caller asks for.
struct Formula {
  using Operands = std::span<const terms::Term>;
  static constexpr std::size_t any_arity = 0;

  /// `function` is a lambda with no captures, which takes each operand as a Term, or all of them as Operands.
  template <typename Function>
  constexpr Formula(std::string_view row_name, Function function) : name(row_name) {
    take<Function>(+function);
  }

  std::string_view name;
  std::size_t arity = any_arity;
  terms::Term (*body)(Operands) = nullptr;

 private:
  template <typename Function>
  constexpr void take(terms::Term (*function)(Operands)) {
    body = function;
  }

  template <typename Function, typename... Each>
  constexpr void take(terms::Term (* /*function*/)(const Each&...)) {
    arity = sizeof...(Each);
    body = [](Operands operands) { return spread<Function>(operands, std::index_sequence_for<Each...>()); };
  }

  template <typename Function, std::size_t... i>
  static terms::Term spread(Operands operands, std::index_sequence<i...> /*places*/) {
    return Function()(operands[i]...);
  }
};

/// The activations and the other functions of one float, whose further operands are parameters.
std::span<const Formula> unary_formulas();

/// Throws `unsupported` where there is none.
const Formula& find_formula(std::string_view name);

/// A formula's result as an element of a type.
terms::Term evaluated(const Formula& formula, Formula::Operands operands, DType result);

}  // namespace tensorop

#pragma once

#include <cstddef>
#include <functional>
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

  /// `function` takes each operand as a Term, or all of them as Operands.
  template <typename Function>
  Formula(std::string_view row_name, Function function) : Formula(row_name, +function, 0) {}

  std::string_view name;
  std::size_t arity = any_arity;
  std::function<terms::Term(Operands)> body;

 private:
  Formula(std::string_view row_name, terms::Term (*function)(Operands), int /*tag*/)
      : name(row_name), body(function) {}

  template <typename... Each>
  Formula(std::string_view row_name, terms::Term (*function)(const Each&...), int /*tag*/)
      : name(row_name), arity(sizeof...(Each)), body([function](Operands operands) {
          return [&]<std::size_t... i>(std::index_sequence<i...>) {
            return function(operands[i]...);
          }
          (std::index_sequence_for<Each...>());
        }) {}
};

/// The activations and the other functions of one float, whose further operands are parameters.
std::span<const Formula> unary_formulas();

/// Throws `unsupported` where there is none.
const Formula& find_formula(std::string_view name);

/// A formula's result as an element of a type.
terms::Term evaluated(const Formula& formula, Formula::Operands operands, DType result);

}  // namespace tensorop

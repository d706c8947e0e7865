#include "families/map/expr.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <stdexcept>

#include "families/map/formula_table.hpp"
#include "tensor/error.hpp"

namespace tensorop {
namespace {

void add_nodes(const Expr& expr, std::set<Expr>& seen, std::vector<Expr>& ordered) {
  if (!seen.insert(expr).second) return;
  for (const Expr& operand : expr.operands()) add_nodes(operand, seen, ordered);
  ordered.push_back(expr);
}

}  // namespace

Expr Expr::input(int index, DType type) {
  return Expr({.kind = Kind::input, .type = type, .index = index});
}

Expr Expr::constant(Constant number) {
  return Expr({.kind = Kind::constant, .type = number.dtype, .bits = number.bits});
}

Expr Expr::apply(std::string_view formula, std::vector<Expr> operands, DType result) {
  const Formula& row = find_formula(formula);
  if (operands.empty() || (row.arity != Formula::any_arity && row.arity != operands.size()))
    throw unsupported("it has no formula for {} of {} operands", formula, operands.size());
  return Expr({.kind = Kind::formula, .type = result, .formula = &row, .operands = std::move(operands)});
}

Expr Expr::substituted(std::span<const Expr> inputs) const {
  std::map<Expr, Expr> replaced;
  for (const Expr& node : nodes()) {
    Expr next = node;
    if (node.kind() == Kind::input) {
      if (node.input_index() >= std::ssize(inputs) || inputs[node.input_index()].type() != node.type())
        throw std::logic_error("an expression's input has no substitute of its type");
      next = inputs[node.input_index()];
    } else if (node.kind() == Kind::formula) {
      Node copy = *node.node_;
      for (Expr& operand : copy.operands) operand = replaced.at(operand);
      next = Expr(std::move(copy));
    }
    replaced.emplace(node, next);
  }
  return replaced.at(*this);
}

std::vector<Expr> Expr::nodes() const {
  std::set<Expr> seen;
  std::vector<Expr> ordered;
  add_nodes(*this, seen, ordered);
  return ordered;
}

std::vector<int> Expr::inputs() const {
  std::set<int> read;
  for (const Expr& node : nodes()) {
    if (node.kind() == Kind::input) read.insert(node.input_index());
  }
  return {read.begin(), read.end()};
}

Expr formula_expr(std::string_view formula, std::span<const DType> inputs, DType result,
                  std::span<const Constant> constants) {
  std::vector<Expr> operands;
  for (const DType type : inputs) operands.push_back(Expr::input(static_cast<int>(operands.size()), type));
  std::ranges::transform(constants, std::back_inserter(operands), Expr::constant);
  return Expr::apply(formula, std::move(operands), result);
}

}  // namespace tensorop

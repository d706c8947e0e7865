#pragma once

// Looking back from a tensor to what it is made of, whatever views lie between.

#include "ops/graph/rewriter.hpp"

namespace tensorop::fusion {

/// If an element-wise step of this formula makes the tensor: its operands, each broadcast to the tensor's
/// shape.
std::optional<std::vector<View>> operands_of(const Graph& graph, const View& tensor,
                                             std::string_view formula);

/// Of a step with two operands, both ways round; none for another formula.
std::vector<std::array<View, 2>> either_order(const Graph& graph, const View& tensor,
                                              std::string_view formula);

/// The op of this operator whose whole output the tensor is.
std::optional<Op> made_by(const Graph& graph, const View& tensor, std::string_view name);

/// A float before any casts between float types.
View before_casts(const Graph& graph, View tensor);

/// A tensor as a number times some others. Squares and cubes count as products.
struct Product {
  double scale = 1;
  std::vector<View> factors;

  /// Whether it is `number` times a power of `x`, as nearly as x's type can say that.
  [[nodiscard]] bool is(double number, const View& x, int power = 1) const;
};
Product product_of(const Graph& graph, const View& tensor);

/// A tensor, seen under `shape`, without the axes for which `kept` has 1. Nothing unless it only repeats
/// itself along those.
std::optional<View> without_repeats(const View& tensor, const Shape& shape, const Shape& kept);

/// The op's one problem, if it has that kind.
template <typename Kind>
std::optional<Kind> problem_of(const Op& op) {
  const Lowering lowering = op.operation->lower();
  const Kind* problem = lowering.steps.size() == 1 ? lowering.steps[0].problem.as<Kind>() : nullptr;
  return problem != nullptr ? std::optional(*problem) : std::nullopt;
}

}  // namespace tensorop::fusion

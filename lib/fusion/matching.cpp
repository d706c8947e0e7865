#include "fusion/matching.hpp"

#include <algorithm>
#include <cmath>

#include "ops/elementwise/elementwise.hpp"

namespace tensorop::fusion {
namespace {

void add_factors(const Graph& graph, const View& tensor, int depth, Product& product) {
  constexpr int deepest = 4;
  if (const std::optional<double> number = graph.number_in(tensor)) {
    product.scale *= *number;
    return;
  }
  const auto step = [&](std::string_view formula) {
    return depth < deepest ? operands_of(graph, tensor, formula) : std::nullopt;
  };
  if (const auto both = step("mul")) {
    for (const View& factor : *both) add_factors(graph, factor, depth + 1, product);
  } else if (const auto ratio = step("div"); ratio && graph.number_in((*ratio)[1])) {
    product.scale /= graph.number_in((*ratio)[1]).value_or(1);
    add_factors(graph, (*ratio)[0], depth + 1, product);
  } else if (const auto power = step("pow");
             power && (graph.number_in((*power)[1]) == 2 || graph.number_in((*power)[1]) == 3)) {
    product.factors.insert(product.factors.end(), graph.number_in((*power)[1]) == 2 ? 2 : 3, (*power)[0]);
  } else {
    product.factors.push_back(tensor);
  }
}

}  // namespace

std::optional<std::vector<View>> operands_of(const Graph& graph, const View& tensor,
                                             std::string_view formula) {
  const Op* maker = graph.maker(tensor);
  const MapCall* call = maker != nullptr ? maker->operation->map.get() : nullptr;
  if (call == nullptr || call->formula != formula) return std::nullopt;
  std::vector<View> operands;
  for (const TensorInfo& input : call->inputs) {
    std::optional<View> operand =
        try_view(maker->inputs[operands.size()], StridedView::broadcast(input.shape, call->output.shape), {});
    if (operand) operand = try_view(*operand, tensor.places, tensor.shape());
    if (!operand) return std::nullopt;
    operands.push_back(*operand);
  }
  return operands;
}

std::vector<std::array<View, 2>> either_order(const Graph& graph, const View& tensor,
                                              std::string_view formula) {
  const std::optional<std::vector<View>> both = operands_of(graph, tensor, formula);
  if (!both || both->size() != 2) return {};
  return {{(*both)[0], (*both)[1]}, {(*both)[1], (*both)[0]}};
}

std::optional<Op> made_by(const Graph& graph, const View& tensor, std::string_view name) {
  const Op* maker = graph.maker(tensor);
  if (maker == nullptr || !maker->is(name) || maker->outputs.size() != 1 || !graph.is_whole(tensor))
    return std::nullopt;
  return *maker;
}

View before_casts(const Graph& graph, View tensor) {
  for (auto cast = operands_of(graph, tensor, "cast"); cast && is_float(cast->front().info.dtype);
       cast = operands_of(graph, tensor, "cast"))
    tensor = cast->front();
  return tensor;
}

bool Product::is(double number, const View& x, int power) const {
  const double tolerance = std::ldexp(2, -traits_of(x.info.dtype).mantissa_bits);
  return std::abs(scale - number) <= tolerance * std::abs(number) && std::ssize(factors) == power &&
         std::ranges::all_of(factors, [&](const View& factor) { return factor.has_elements_of(x); });
}

Product product_of(const Graph& graph, const View& tensor) {
  Product product;
  add_factors(graph, tensor, 0, product);
  return product;
}

std::optional<View> without_repeats(const View& tensor, const Shape& shape, const Shape& kept) {
  const std::optional<View> part = try_view(tensor, StridedView::of(kept, dense_strides(shape)), kept);
  const std::optional<View> again =
      part ? try_view(*part, StridedView::broadcast(kept, shape), shape) : std::nullopt;
  return again && again->has_elements_of(tensor) ? part : std::nullopt;
}

}  // namespace tensorop::fusion

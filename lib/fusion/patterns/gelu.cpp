// x/2 (1 + erf(x/√2)), and x/2 (1 + tanh(√(2/π) (x + 0.044715 x³))), with their factors in any order.

#include <algorithm>
#include <numbers>

#include "fusion/patterns/patterns.hpp"

namespace tensorop::fusion {
namespace {

// The argument, if the tensor is 1 + function(argument).
std::optional<Product> within_one_plus(const Graph& graph, const View& tensor, std::string_view function) {
  for (const auto& [one, other] : either_order(graph, tensor, "add")) {
    const std::optional<std::vector<View>> argument = operands_of(graph, other, function);
    if (argument && graph.number_in(one) == 1) return product_of(graph, argument->front());
  }
  return std::nullopt;
}

bool is_cubic_of(const Graph& graph, const Product& argument, const View& x) {
  constexpr double cubic = 0.044715;
  const double slope = std::sqrt(2 / std::numbers::pi);
  // As x + c x³, or as x (1 + c x²).
  std::vector<View> sums = argument.factors;
  const int outside =
      static_cast<int>(std::erase_if(sums, [&](const View& factor) { return factor.has_elements_of(x); }));
  if (sums.size() != 1 || outside > 1 || !Product{argument.scale}.is(slope, x, 0)) return false;
  return std::ranges::any_of(either_order(graph, sums[0], "add"), [&](const std::array<View, 2>& terms) {
    return product_of(graph, terms[0]).is(1, x, 1 - outside) &&
           product_of(graph, terms[1]).is(cubic, x, 3 - outside);
  });
}

}  // namespace

std::optional<View> as_gelu(const Site& site) {
  if (!is_float(site.result.info.dtype)) return std::nullopt;
  const Product whole = product_of(site.graph, site.result);
  if (whole.scale != 0.5 || whole.factors.size() != 2) return std::nullopt;
  for (const int first : {0, 1}) {
    const View& x = whole.factors[first];
    const View& gate = whole.factors[1 - first];
    if (site.shared.contains(gate.value)) continue;
    if (const auto argument = within_one_plus(site.graph, gate, "erf");
        argument && argument->is(1 / std::numbers::sqrt2, x))
      return site.graph.call("gelu", {x});
    if (const auto argument = within_one_plus(site.graph, gate, "tanh");
        argument && is_cubic_of(site.graph, *argument, x))
      return site.graph.call("gelu", {x}, {{"approximate", "tanh"}});
  }
  return std::nullopt;
}

}  // namespace tensorop::fusion

// Layer and RMS normalisation over a tensor's last axes. The division is found first, as a normalisation with
// a scale of ones. The scale, the bias and the casts round it then join that one by one.

#include <algorithm>

#include "families/normalize/problem.hpp"
#include "fusion/patterns/patterns.hpp"

namespace tensorop::fusion {
namespace {

// The rows whose means a tensor has in each of their elements, as [rows, length].
std::optional<View> rows_averaged(const Graph& graph, const View& means) {
  const Op* op = graph.maker(means);
  const std::optional<ReduceProblem> problem =
      op != nullptr && op->is("reduce_mean") ? problem_of<ReduceProblem>(*op) : std::nullopt;
  if (!problem || problem->inner != 1 || !problem->further.empty() ||
      means.places != StridedView::broadcast({problem->outer, 1}, {problem->outer, problem->length}))
    return std::nullopt;
  return op->inputs[0].reshaped({problem->outer, problem->length});
}

// Of x / sqrt(y) in any of its spellings: x and y.
std::vector<std::array<View, 2>> over_roots(const Graph& graph, const View& tensor) {
  std::vector<std::array<View, 2>> found;
  const auto add = [&](const View& x, const View& root) {
    if (const auto square = operands_of(graph, root, "sqrt")) found.push_back({x, square->front()});
  };
  if (const auto ratio = operands_of(graph, tensor, "div")) add((*ratio)[0], (*ratio)[1]);
  for (const auto& [x, factor] : either_order(graph, tensor, "mul")) {
    if (const auto root = operands_of(graph, factor, "reciprocal")) add(x, root->front());
    if (const auto ratio = operands_of(graph, factor, "div"); ratio && graph.number_in((*ratio)[0]) == 1)
      add(x, (*ratio)[1]);
    if (const auto power = operands_of(graph, factor, "pow"); power && graph.number_in((*power)[1]) == -0.5)
      found.push_back({x, (*power)[0]});
    if (const auto square = operands_of(graph, factor, "rsqrt")) found.push_back({x, square->front()});
  }
  return found;
}

// x, if the tensor is x less the mean of each of its rows.
std::optional<View> before_centring(const Graph& graph, const View& tensor, const Shape& rows) {
  const std::optional<std::vector<View>> difference = operands_of(graph, tensor, "sub");
  const std::optional<View> averaged = difference ? rows_averaged(graph, (*difference)[1]) : std::nullopt;
  return averaged && averaged->shape() == rows && averaged->has_elements_of((*difference)[0]) ? averaged
                                                                                              : std::nullopt;
}

std::optional<View> normalized(Graph& graph, const View& x, const View& mean_square, double epsilon) {
  const std::optional<View> squares = rows_averaged(graph, mean_square);
  const Product product = squares ? product_of(graph, *squares) : Product();
  if (product.scale != 1 || product.factors.size() != 2 ||
      !product.factors[0].has_elements_of(product.factors[1]))
    return std::nullopt;
  const Shape& rows = squares->shape();
  const View ones = graph.filled({x.info.dtype, {rows[1]}}, 1);
  const Json params{{"axis", 1}, {"epsilon", epsilon}};
  graph.origin = graph.maker(mean_square)->origin;
  // The two may be different nodes that each take the mean off.
  const std::optional<View> centred = before_centring(graph, x, rows);
  const std::optional<View> squared = before_centring(graph, product.factors[0], rows);
  if (centred && squared && centred->has_elements_of(*squared))
    return graph.call("layer_normalization", {*centred, ones}, params);
  if (!x.has_elements_of(product.factors[0])) return std::nullopt;
  return graph.call("rms_normalization", {x.reshaped(rows), ones}, params);
}

// A normalisation of rows, with nothing added to it yet.
std::optional<Op> unbiased_normalization(const Graph& graph, const View& tensor) {
  std::optional<Op> op = made_by(graph, tensor, "layer_normalization");
  if (!op) op = made_by(graph, tensor, "rms_normalization");
  return op && op->inputs.size() == 2 && op->inputs[0].info.rank() == 2 &&
                 op->operation->params->at("axis") == 1
             ? op
             : std::nullopt;
}

View again_with(Graph& graph, const Op& op, const std::vector<View>& inputs) {
  graph.origin = op.origin;
  return graph.call(op.operation->name, inputs, *op.params);
}

}  // namespace

std::optional<View> as_normalization(const Site& site) {
  if (!is_float(site.result.info.dtype)) return std::nullopt;
  for (const auto& [x, square] : over_roots(site.graph, site.result)) {
    if (site.shared.contains(square.value)) continue;
    for (const auto& [mean_square, addend] : either_order(site.graph, square, "add")) {
      const std::optional<double> epsilon = site.graph.number_in(addend);
      if (const auto found =
              epsilon && *epsilon >= 0 ? normalized(site.graph, x, mean_square, *epsilon) : std::nullopt)
        return found;
    }
  }
  return std::nullopt;
}

std::optional<View> into_normalization(const Site& site) {
  Graph& graph = site.graph;
  const DType type = site.result.info.dtype;
  if (const auto cast = operands_of(graph, site.result, "cast"); cast && site.sole_use[0]) {
    const std::optional<Op> op = unbiased_normalization(graph, cast->front());
    const auto widened = op ? operands_of(graph, op->inputs[0], "cast") : std::nullopt;
    if (!widened || widened->front().info.dtype != type || size_of(type) != 2 || !is_float(type) ||
        graph.number_in(op->inputs[1]) != 1)
      return std::nullopt;
    return again_with(graph, *op, {widened->front(), graph.filled({type, op->inputs[1].shape()}, 1)});
  }
  for (const std::string_view formula : {"mul", "add"}) {
    std::size_t place = 0;
    for (const auto& [rows, other] : either_order(graph, site.result, formula)) {
      const std::optional<Op> op =
          site.sole_use[place++] ? unbiased_normalization(graph, rows) : std::nullopt;
      const Shape shape = op ? op->inputs[0].shape() : Shape();
      const std::optional<View> row = op ? without_repeats(other, shape, {1, shape[1]}) : std::nullopt;
      if (!row) continue;
      if (formula == "mul" && graph.number_in(op->inputs[1]) == 1)
        return again_with(graph, *op, {op->inputs[0], *row});
      if (formula == "add" && op->is("layer_normalization"))
        return again_with(graph, *op, {op->inputs[0], op->inputs[1], *row});
    }
  }
  return std::nullopt;
}

}  // namespace tensorop::fusion

// softmax(scale * q k^T + mask) v, with or without a guard against NaN, from its last product backwards.

#include <algorithm>
#include <cmath>

#include "families/normalize/problem.hpp"
#include "fusion/patterns/patterns.hpp"
#include "ops/common.hpp"

namespace tensorop::fusion {
namespace {

// The portable kernel's loops may not take longer heads.
constexpr std::int64_t longest_head = 1024;

struct Scores {
  Op product;
  double scale = 1;
  std::vector<View> added;                   // Each of the scores' shape.
  std::vector<std::pair<View, bool>> fills;  // A condition, and when -inf replaces the score.
};

std::optional<Scores> scores_in(const Graph& graph, const View& given, int masks_left) {
  const View tensor = before_casts(graph, given);
  if (const Product scaled = product_of(graph, tensor); scaled.factors.size() == 1) {
    if (const std::optional<Op> product = made_by(graph, before_casts(graph, scaled.factors[0]), "mat_mul"))
      return Scores{*product, scaled.scale};
  }
  if (masks_left == 0) return std::nullopt;
  for (const auto& [inner, mask] : either_order(graph, tensor, "add")) {
    std::optional<Scores> scores = scores_in(graph, inner, masks_left - 1);
    if (!scores) continue;
    scores->added.push_back(mask);
    return scores;
  }
  const std::optional<std::vector<View>> where = operands_of(graph, tensor, "where");
  for (const int filled : where ? std::vector{1, 2} : std::vector<int>()) {
    // Attention can only add a finite number, which would keep a score's NaN and the masks before it.
    if (graph.number_in((*where)[filled]) != -HUGE_VAL) continue;
    std::optional<Scores> scores = scores_in(graph, (*where)[3 - filled], masks_left - 1);
    if (!scores) continue;
    scores->fills.emplace_back((*where)[0], filled == 1);
    return scores;
  }
  return std::nullopt;
}

// With 1 for each axis along which it only repeats itself. It keeps all the keys.
View smallest_mask(const View& mask, const Shape& scores) {
  Shape kept = scores;
  for (const int axis : {0, 1, 2}) {
    const std::int64_t extent = std::exchange(kept[axis], 1);
    if (!without_repeats(mask, scores, kept)) kept[axis] = extent;
  }
  return without_repeats(mask, scores, kept).value_or(mask.reshaped(scores));
}

View mask_of(Graph& graph, const Scores& scores, const Shape& shape, DType type) {
  std::vector<View> masks;
  for (const View& added : scores.added) masks.push_back(smallest_mask(added, shape));
  for (const auto& [condition, when] : scores.fills) {
    const View fill = graph.filled({type, {}}, -HUGE_VAL);
    const View zero = graph.filled({type, {}}, 0);
    masks.push_back(
        graph.call("where", {smallest_mask(condition, shape), when ? fill : zero, when ? zero : fill}));
  }
  View all = masks.empty() ? View() : masks.front();
  for (std::size_t i = 1; i < masks.size(); ++i) all = graph.call("add", {all, masks[i]});
  return all;
}

// A factor of a product as [matrices, rows, columns], less any number that it was multiplied by.
View unscaled_matrices(Graph& graph, const Op& product, int factor, double* scale) {
  View tensor = product.inputs[factor];
  if (const Product scaled = product_of(graph, tensor); scale != nullptr && scaled.factors.size() == 1) {
    *scale *= scaled.scale;
    tensor = scaled.factors[0];
  }
  Shape shape = product.operation->outputs[0].shape;
  std::copy(tensor.shape().end() - 2, tensor.shape().end(), shape.end() - 2);
  const AxisSplit split = split_at(shape, shape.size() - 2, shape.size() - 1);
  return graph.broadcast(tensor, shape).reshaped({split.outer, split.length, split.inner});
}

// Those of the softmax's own shape; or where it has sequences and heads as one axis, as the queries have
// them.
std::int64_t heads_of(const Shape& scores, const View& q) {
  const std::int64_t matrices = q.shape()[0];
  if (scores.size() > 3 && matrices % scores.end()[-3] == 0) return scores.end()[-3];
  for (std::int64_t heads = matrices; heads > 1; --heads) {
    if (matrices % heads == 0 && q.places.strides_for({matrices / heads, heads, q.shape()[1], q.shape()[2]}))
      return heads;
  }
  return matrices;
}

// From [batch, heads, positions, size]. Heads that are copies of their neighbours are left out of k and v.
View attend(Graph& graph, std::vector<View> inputs, Json params) {
  const Shape q = inputs[0].shape();
  const std::int64_t given_heads = inputs[1].shape()[1];
  for (std::int64_t sharing = given_heads; sharing > 1; --sharing) {
    const auto shared = [&](const View& all) {
      const Shape shape{q[0], given_heads / sharing, sharing, all.shape()[2], all.shape()[3]};
      const std::optional<View> part =
          without_repeats(all, shape, {shape[0], shape[1], 1, shape[3], shape[4]});
      return part ? std::optional(part->reshaped({shape[0], shape[1], shape[3], shape[4]})) : std::nullopt;
    };
    if (given_heads % sharing != 0) continue;
    const std::optional<View> k = shared(inputs[1]);
    const std::optional<View> v = shared(inputs[2]);
    if (!k || !v) continue;
    inputs[1] = *k;
    inputs[2] = *v;
    break;
  }
  if (graph.is_whole(inputs[0]) && q[2] > 1) return graph.call("attention", inputs, params);
  params.update({{"q_num_heads", q[1]}, {"kv_num_heads", inputs[1].shape()[1]}});
  const std::int64_t value_size = inputs[2].shape()[3];
  for (View& input : std::span(inputs).first(3)) {
    const Shape shape = input.shape();
    input = graph.transposed(input, {0, 2, 1, 3}).reshaped({shape[0], shape[2], shape[1] * shape[3]});
  }
  return graph.transposed(graph.call("attention", inputs, params).reshaped({q[0], q[2], q[1], value_size}),
                          {0, 2, 1, 3});
}

// The weights before `where(is_nan(weights), 0, weights)`.
std::optional<View> before_guard(const Graph& graph, const View& tensor) {
  const std::optional<std::vector<View>> where = operands_of(graph, tensor, "where");
  const std::optional<std::vector<View>> test =
      where ? operands_of(graph, (*where)[0], "is_nan") : std::nullopt;
  if (!test || graph.number_in((*where)[1]) != 0 || !test->front().has_elements_of((*where)[2]))
    return std::nullopt;
  return (*where)[2];
}

bool has_matrices(const Op& product) {
  return product.inputs[0].info.rank() >= 2 && product.inputs[1].info.rank() >= 2;
}

}  // namespace

std::optional<View> as_attention(const Site& site) {
  Graph& graph = site.graph;
  if (!site.op.is("mat_mul") || !site.sole_use[0] || !has_matrices(site.op) ||
      !is_float(site.result.info.dtype))
    return std::nullopt;
  const View weights = before_casts(graph, site.op.inputs[0]);
  const std::optional<View> guarded = before_guard(graph, weights);
  const std::optional<Op> softmax = made_by(graph, before_casts(graph, guarded.value_or(weights)), "softmax");
  const std::optional<NormalizeProblem> rows =
      softmax ? problem_of<NormalizeProblem>(*softmax) : std::nullopt;
  if (!rows || rows->inner != 1 || rows->length != weights.shape().back()) return std::nullopt;
  std::optional<Scores> scores = scores_in(graph, softmax->inputs[0], 3);
  // One mask could not say which of its infinities replace a NaN.
  if (!scores || !has_matrices(scores->product) || (!scores->added.empty() && !scores->fills.empty()))
    return std::nullopt;

  const View q = unscaled_matrices(graph, scores->product, 0, &scores->scale);
  const View k = graph.transposed(unscaled_matrices(graph, scores->product, 1, &scores->scale), {0, 2, 1});
  const View v = unscaled_matrices(graph, site.op, 1, nullptr);
  if (q.info.dtype != v.info.dtype || v.shape()[0] != q.shape()[0] || k.shape()[1] != rows->length ||
      q.shape()[1] != weights.shape().end()[-2] || std::max(q.shape()[2], v.shape()[2]) > longest_head)
    return std::nullopt;
  const std::int64_t heads = heads_of(softmax->inputs[0].shape(), q);
  const std::int64_t batch = q.shape()[0] / heads;
  std::vector<View> inputs;
  for (const View& input : {q, k, v})
    inputs.push_back(input.reshaped({batch, heads, input.shape()[1], input.shape()[2]}));
  inputs.push_back(
      mask_of(graph, *scores, {batch, heads, q.shape()[1], rows->length}, softmax->inputs[0].info.dtype));
  graph.origin = softmax->origin;
  return attend(graph, inputs,
                {{"scale", scores->scale},
                 {"guard", guarded ? "all" : "none"},
                 {"masking", scores->added.empty() ? "replaces" : "adds"}});
}

std::optional<View> with_heads_last(const Site& site) {
  const std::vector<View>& inputs = site.op.inputs;
  if (!site.op.is("attention") || inputs.size() > 4 || inputs[0].info.rank() != 4 ||
      site.graph.is_whole(inputs[0]))
    return std::nullopt;
  return attend(site.graph, inputs, *site.op.params);
}

}  // namespace tensorop::fusion

// Ops that read the same input become one, whose result has theirs side by side.

#include <algorithm>

#include "fusion/patterns/patterns.hpp"

namespace tensorop::fusion {
namespace {

using Siblings = std::vector<const Op*>;

// `key_of` gives nothing for an op that stays as it is. `merge` gives a result whose last axis has those of
// the siblings in turn, and may put them in another order; or nothing.
template <typename KeyOf, typename Merge>
Graph with_merged(const Graph& graph, const KeyOf& key_of, const Merge& merge) {
  Rewriter rewriter(graph);
  const std::vector<const Op*> ops = rewriter.old_ops();
  std::map<typename decltype(key_of(rewriter, *ops[0]))::value_type, Siblings> families;
  for (const Op* op : ops) {
    if (const auto key = key_of(rewriter, *op)) families[*key].push_back(op);
  }
  for (const Op* op : ops) {
    const auto key = key_of(rewriter, *op);
    if (key && rewriter.is_replaced(op->outputs[0])) continue;
    Siblings siblings = key ? std::exchange(families[*key], {}) : Siblings();
    const std::optional<View> all = siblings.size() > 1 ? merge(rewriter, siblings) : std::nullopt;
    if (!all) {
      rewriter.add(*op, rewriter.moved(*op));
      continue;
    }
    std::int64_t first = 0;
    for (const Op* one : siblings) {
      const Shape& shape = one->operation->outputs[0].shape;
      rewriter.replace(
          one->outputs[0],
          rewriter.graph.viewed(*all, StridedView::of(shape, dense_strides(all->shape()), first), shape));
      first += shape.back();
    }
  }
  return rewriter.finish();
}

auto key_of_view(const View& view) {
  return std::tuple(view.value, view.places, view.shape());
}

}  // namespace

Graph with_merged_products(const Graph& graph) {
  const auto key_of = [&](const Rewriter& rewriter, const Op& op) {
    const auto reads_parts = [&](int user) {
      return graph.ops[user].is("attention") || graph.ops[user].is("rotary_embedding");
    };
    const auto is_constant = [&](const View& view) { return graph.is_constant(view); };
    const bool merges =
        op.is("gemm") && !is_constant(op.inputs[0]) &&
        std::ranges::all_of(std::span(op.inputs).subspan(1), is_constant) &&
        op.operation->outputs[0].shape[1] % 8 == 0 && op.operation->outputs[0].elements() > 0 &&
        (op.inputs.size() < 3 || op.inputs[2].shape() == Shape{op.operation->outputs[0].shape[1]}) &&
        std::ranges::all_of(rewriter.users(op.outputs[0]), reads_parts);
    return merges ? std::optional(std::pair(key_of_view(op.inputs[0]), op.operation->params->dump()))
                  : std::nullopt;
  };
  return with_merged(graph, key_of, [](Rewriter& rewriter, const Siblings& siblings) {
    Graph& merged = rewriter.graph;
    const Op first = rewriter.moved(*siblings[0]);
    const bool has_bias = std::ranges::any_of(siblings, [](const Op* op) { return op->inputs.size() > 2; });
    std::vector<View> weights;
    std::vector<View> biases;
    for (const Op* op : siblings) {
      const TensorInfo& result = op->operation->outputs[0];
      weights.push_back(rewriter.moved(op->inputs[1]));
      // Adding -0 changes nothing, not even a zero's sign.
      biases.push_back(op->inputs.size() > 2 ? rewriter.moved(op->inputs[2])
                                             : merged.filled({result.dtype, {result.shape[1]}}, -0.0));
    }
    const int axis = first.operation->params->at("transB") == 0 ? 1 : 0;
    return std::optional(merged.call("gemm",
                                     {first.inputs[0], merged.call("concat", weights, {{"axis", axis}}),
                                      has_bias ? merged.call("concat", biases, {{"axis", 0}}) : View()},
                                     *first.params));
  });
}

Graph with_merged_rotaries(const Graph& graph) {
  const auto key_of = [](const Rewriter& /*rewriter*/, const Op& op) {
    const bool is_rotary =
        op.is("rotary_embedding") && op.inputs.size() == 3 && op.inputs[0].info.rank() == 3;
    std::optional<Shape> strides =
        is_rotary ? op.inputs[0].places.strides_for(op.inputs[0].shape()) : std::nullopt;
    using Key = std::tuple<int, Shape, decltype(key_of_view({})), decltype(key_of_view({})), std::string>;
    if (!strides || strides->back() != 1) return std::optional<Key>();
    const Shape& shape = op.inputs[0].shape();
    Json params = *op.operation->params;
    strides->insert(strides->end(),
                    {shape[0], shape[1], shape[2] / params.at("num_heads").get<std::int64_t>()});
    params.erase("num_heads");
    return std::optional(Key{op.inputs[0].value, *strides, key_of_view(op.inputs[1]),
                             key_of_view(op.inputs[2]), params.dump()});
  };
  return with_merged(graph, key_of, [](Rewriter& rewriter, Siblings& siblings) -> std::optional<View> {
    std::ranges::sort(siblings, {}, [](const Op* op) { return op->inputs[0].places.offset; });
    Op all = *siblings[0];
    View& x = all.inputs[0];
    const Shape strides = x.places.strides_for(x.shape()).value();
    Json params = *all.operation->params;
    for (const Op* next : std::span(siblings).subspan(1)) {
      if (next->inputs[0].places.offset != x.places.offset + x.shape()[2]) return std::nullopt;
      x.info.shape[2] += next->inputs[0].shape()[2];
      params["num_heads"] = params["num_heads"].get<std::int64_t>() +
                            next->operation->params->at("num_heads").get<std::int64_t>();
    }
    x.places = StridedView::of(x.shape(), strides, x.places.offset);
    return rewriter.graph.call("rotary_embedding", rewriter.moved(all).inputs, params);
  });
}

}  // namespace tensorop::fusion

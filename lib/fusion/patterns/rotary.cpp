// x cos + concat(-second half of x, first half) sin, where both halves have the same angles.

#include <algorithm>

#include "fusion/patterns/patterns.hpp"

namespace tensorop::fusion {
namespace {

std::optional<View> half_of(const View& tensor, int which) {
  Shape shape = tensor.shape();
  const Shape strides = dense_strides(shape);
  shape.back() /= 2;
  return try_view(tensor, StridedView::of(shape, strides, which * shape.back()), shape);
}

bool is_half_of(const View& part, const View& x, int which) {
  const std::optional<View> half = half_of(x, which);
  return half && part.has_elements_of(*half) && part.shape().back() == half->shape().back();
}

bool has_turned_halves_of(const Graph& graph, const View& turned, const View& x) {
  const std::optional<Op> concat = made_by(graph, turned, "concat");
  if (!concat || concat->inputs.size() != 2 || concat->operation->outputs[0].shape.back() != x.shape().back())
    return false;
  const std::optional<std::vector<View>> negated = operands_of(graph, concat->inputs[0], "neg");
  return negated && is_half_of(negated->front(), x, 1) && is_half_of(concat->inputs[1], x, 0);
}

// As [batch or 1, positions, pairs].
std::optional<View> angles_in(const Graph& graph, const View& all, std::size_t head_axis) {
  Shape kept = all.shape();
  kept[head_axis] = 1;
  if (without_repeats(all, all.shape(), {1, kept[1], kept[2], kept[3]})) kept[0] = 1;
  const std::optional<View> table = without_repeats(all, all.shape(), kept);
  const std::optional<View> first = table ? half_of(*table, 0) : std::nullopt;
  const std::optional<View> second = table ? half_of(*table, 1) : std::nullopt;
  if (!first || !second) return std::nullopt;
  if (!first->has_elements_of(*second)) {
    const std::optional<Tensor> left = graph.data_of(*first);
    const std::optional<Tensor> right = graph.data_of(*second);
    if (!left || !right || !std::ranges::equal(left->bytes(), right->bytes())) return std::nullopt;
  }
  return first->reshaped({kept[0], kept[3 - head_axis], kept[3] / 2});
}

std::optional<View> rotated(Graph& graph, const View& x, const View& cosines, const View& sines) {
  for (const std::size_t head_axis : {1, 2}) {
    const std::optional<View> cos = angles_in(graph, cosines, head_axis);
    const std::optional<View> sin = angles_in(graph, sines, head_axis);
    if (!cos || !sin) continue;
    const Shape perm = head_axis == 1 ? Shape{0, 2, 1, 3} : Shape{0, 1, 2, 3};
    const View heads_last = graph.transposed(x, perm);
    const Shape& shape = heads_last.shape();
    const View result = graph.call(
        "rotary_embedding", {heads_last.reshaped({shape[0], shape[1], shape[2] * shape[3]}), *cos, *sin},
        {{"num_heads", shape[2]}});
    return graph.transposed(result.reshaped(shape), perm);
  }
  return std::nullopt;
}

}  // namespace

std::optional<View> as_rotary(const Site& site) {
  Graph& graph = site.graph;
  const TensorInfo& info = site.result.info;
  if (info.rank() != 4 || info.shape.back() % 2 != 0 || !is_float(info.dtype)) return std::nullopt;
  for (const auto& [straight, across] : either_order(graph, site.result, "add")) {
    if (site.shared.contains(straight.value) || site.shared.contains(across.value)) continue;
    for (const auto& [x, cosines] : either_order(graph, straight, "mul")) {
      for (const auto& [turned, sines] : either_order(graph, across, "mul")) {
        if (has_turned_halves_of(graph, turned, x)) return rotated(graph, x, cosines, sines);
      }
    }
  }
  return std::nullopt;
}

}  // namespace tensorop::fusion

// Products and convolutions take in the constants that follow them, and leave the order of rows to later
// steps.

#include <algorithm>

#include "families/map/formulas.hpp"
#include "fusion/patterns/patterns.hpp"

namespace tensorop::fusion {
namespace {

bool is_plain_gemm(const Op& op) {
  const Json& params = *op.operation->params;
  return params.at("transA") == 0 &&
         (op.inputs.size() < 3 || op.inputs[2].info.rank() < 2 || op.inputs[2].shape()[0] == 1);
}

// The rows of the value that a matrix has, if it only reorders them.
std::optional<StridedView> order_of_rows(const Graph& graph, const View& matrix) {
  const std::int64_t length = matrix.shape()[1];
  Shape extents = matrix.places.extents();
  if (!matrix.places.inverse(graph.values[matrix.value].info.elements()) || extents.empty() ||
      matrix.places.axes.back().stride != 1 || extents.back() % length != 0)
    return std::nullopt;
  Shape strides;
  for (const StridedView::Axis& axis : matrix.places.axes) strides.push_back(axis.stride / length);
  extents.back() /= length;
  strides.back() = 1;
  return StridedView::of(extents, strides);
}

}  // namespace

std::optional<View> folded_batch_normalization(const Site& site) {
  Graph& graph = site.graph;
  const std::vector<View>& inputs = site.op.inputs;
  const auto is_constant = [&](const View& view) { return graph.is_constant(view); };
  if (!site.op.is("batch_normalization") || site.op.operation->params->at("training_mode") != 0 ||
      inputs[0].info.rank() < 2 || !std::ranges::all_of(std::span(inputs).subspan(1), is_constant))
    return std::nullopt;
  const DType type = inputs[0].info.dtype;
  const DType real = computed_type(type);
  const auto wide = [&](int input) { return graph.cast(inputs[input], real); };
  const View epsilon = graph.filled({real, {}}, site.op.operation->params->at("epsilon").get<double>());
  const View scale =
      graph.call("div", {wide(1), graph.call("sqrt", {graph.call("add", {wide(4), epsilon})})});
  const auto by_channel = [&](const View& vector, int rank) {
    Shape shape(rank, 1);
    shape[0] = vector.info.elements();
    return vector.reshaped(shape);
  };
  const auto shifted = [&](const View& centred) {
    return graph.call("add", {graph.call("mul", {centred, scale}), wide(2)});
  };

  // 16-bit weights would lose digits, so there the epilogue takes it.
  const std::optional<Op> conv =
      site.sole_use[0] && type == real ? made_by(graph, inputs[0], "conv") : std::nullopt;
  if (conv && conv->operation->outputs[0] == inputs[0].info &&
      conv->operation->params->at("layout") == "nchw" &&
      std::ranges::all_of(std::span(conv->inputs).subspan(1), is_constant)) {
    const View weights = graph.call("mul", {conv->inputs[1], by_channel(scale, inputs[0].info.rank())});
    const View bias = shifted(conv->inputs.size() > 2 ? graph.call("sub", {conv->inputs[2], wide(3)})
                                                      : graph.call("neg", {wide(3)}));
    graph.origin = conv->origin;
    return graph.call("conv", {conv->inputs[0], weights, bias}, *conv->params);
  }
  const int rank = inputs[0].info.rank() - 1;
  // In f32, 16-bit data has digits to spare for folding the mean into the bias.
  const View bias = type == real ? wide(2) : shifted(graph.call("neg", {wide(3)}));
  const View centred = type == real ? graph.call("sub", {inputs[0], by_channel(wide(3), rank)}) : wide(0);
  return graph.cast(
      graph.call("add", {graph.call("mul", {centred, by_channel(scale, rank)}), by_channel(bias, rank)}),
      type);
}

std::optional<View> as_gemm(const Site& site) {
  Graph& graph = site.graph;
  std::vector<View> inputs = site.op.inputs;
  const bool is_matrix_product =
      site.op.is("mat_mul") && inputs[1].info.rank() == 2 && is_float(site.result.info.dtype);
  if (!is_matrix_product && !(site.op.is("gemm") && is_plain_gemm(site.op))) return std::nullopt;
  const std::int64_t depth = inputs[0].shape().back();
  inputs[0] = inputs[0].reshaped({inputs[0].info.elements() / depth, depth});
  const std::optional<StridedView> rows = order_of_rows(graph, inputs[0]);
  // A batch of transposed matrices is read in place as it is.
  if (!rows && (!is_matrix_product || !graph.is_whole(inputs[0]))) return std::nullopt;
  if (!rows) return graph.call("gemm", inputs);

  inputs[0] = graph.whole(inputs[0].value).reshaped(inputs[0].shape());
  const View result = graph.call("gemm", inputs, *site.op.params);
  Shape extents = rows->extents();
  Shape strides;
  for (const StridedView::Axis& axis : rows->axes) strides.push_back(axis.stride * result.shape()[1]);
  extents.push_back(result.shape()[1]);
  strides.push_back(1);
  return graph.viewed(result, StridedView::of(extents, strides), site.result.shape());
}

std::optional<View> with_k_major_weights(const Site& site) {
  if (!site.op.is("gemm") || site.op.operation->params->at("transB") != 0 ||
      !site.graph.is_constant(site.op.inputs[1]) || site.graph.is_constant(site.op.inputs[0]))
    return std::nullopt;
  std::vector<View> inputs = site.op.inputs;
  Json params = *site.op.params;
  inputs[1] = site.graph.transposed(inputs[1], {1, 0});
  params["transB"] = 1;
  return site.graph.call("gemm", inputs, params);
}

std::optional<View> bias_into_gemm(const Site& site) {
  std::size_t place = 0;
  for (const auto& [sums, addend] : either_order(site.graph, site.result, "add")) {
    const std::optional<Op> gemm = site.sole_use[place++] ? made_by(site.graph, sums, "gemm") : std::nullopt;
    if (!gemm || gemm->inputs.size() > 2) continue;
    const Shape& shape = gemm->operation->outputs[0].shape;
    const std::optional<View> bias = without_repeats(addend, shape, {1, shape[1]});
    // With one row, a residual looks like a bias. The epilogue takes that, after a true one.
    if (!bias || !site.graph.is_constant(*bias)) continue;
    Json params = *gemm->params;
    params.erase("beta");
    site.graph.origin = gemm->origin;
    return site.graph.call("gemm", {gemm->inputs[0], gemm->inputs[1], bias->reshaped({shape[1]})}, params);
  }
  return std::nullopt;
}

}  // namespace tensorop::fusion

// quantize(product(dequantize(x), dequantize(w), dequantize(bias))), on the integers themselves.

#include <cmath>

#include "fusion/patterns/patterns.hpp"

namespace tensorop::fusion {
namespace {

// The integers, the scale and the zero point. With a `channel_axis`, there may be one of each for its
// channels.
std::optional<std::vector<View>> quantized_form(Graph& graph, const View& tensor,
                                                std::optional<int> channel_axis) {
  const Op* op = graph.maker(tensor);
  if (op == nullptr || !op->is("dequantize_linear") || op->operation->params->at("block_size") != 0 ||
      tensor.info.dtype != DType::f32)
    return std::nullopt;
  std::vector<View> parts = op->inputs;
  if (parts[1].info.elements() > 1) {
    const auto axis = op->operation->params->at("axis").get<int>();
    if (!graph.is_whole(tensor) || parts[0].shape() != tensor.shape() ||
        channel_axis != (axis < 0 ? axis + tensor.info.rank() : axis))
      return std::nullopt;
  }
  parts[0] = graph.viewed(parts[0], tensor.places, tensor.shape());
  if (parts.size() < 3) parts.push_back(graph.filled({parts[0].info.dtype, parts[1].shape()}, 0));
  return parts;
}

// The integer kernels add a bias to their sums, so its scale must be the product of the factors'.
std::optional<View> integer_bias(Graph& graph, const View& bias, const View& x_scale, const View& w_scale) {
  const std::optional<std::vector<View>> parts = quantized_form(graph, bias, 0);
  if (!parts || (*parts)[0].info.dtype != DType::i32) return std::nullopt;
  const std::optional<double> of_x = graph.number_in(x_scale);
  const std::optional<Tensor> of_w = graph.data_of(w_scale);
  const std::optional<Tensor> own = graph.data_of((*parts)[1]);
  const std::optional<Tensor> zeros = graph.data_of((*parts)[2]);
  if (!of_x || !of_w || !own || !zeros) return std::nullopt;
  for (std::int64_t i = 0; i < std::max(own->elements(), of_w->elements()); ++i) {
    const double wanted = *of_x * of_w->value(i % of_w->elements());
    if (!(std::abs(own->value(i % own->elements()) - wanted) <= 0x1p-23 * wanted) ||
        zeros->bits(i % zeros->elements()) != 0)
      return std::nullopt;
  }
  return (*parts)[0];
}

}  // namespace

std::optional<View> as_integer_product(const Site& site) {
  Graph& graph = site.graph;
  const Op* maker =
      site.op.is("quantize_linear") && site.sole_use[0] ? graph.maker(site.op.inputs[0]) : nullptr;
  if (maker == nullptr || !(maker->is("conv") || maker->is("mat_mul") || maker->is("gemm")) ||
      site.op.inputs[1].info.elements() != 1 || size_of(site.result.info.dtype) != 1 ||
      site.op.params->contains("precision"))
    return std::nullopt;
  // The integer kernels' sums wrap, and floats' do not.
  constexpr std::int64_t most_terms = 1 << 14;
  if (maker->operation->sum_length > most_terms) return std::nullopt;
  const Op product = *maker;
  Json params = *product.operation->params;
  const int channel_axis =
      product.is("conv") || params.value("transB", 0) != 0 ? 0 : product.inputs[1].info.rank() - 1;
  std::optional<std::vector<View>> inputs = quantized_form(graph, product.inputs[0], std::nullopt);
  const std::optional<std::vector<View>> weights = quantized_form(graph, product.inputs[1], channel_axis);
  if (!inputs || !weights || params.value("alpha", 1.0) != 1 || params.value("beta", 1.0) != 1)
    return std::nullopt;
  const std::optional<View> bias = product.inputs.size() > 2
                                       ? integer_bias(graph, product.inputs[2], (*inputs)[1], (*weights)[1])
                                       : View();
  if (!bias) return std::nullopt;

  inputs->insert(inputs->end(), weights->begin(), weights->end());
  if (product.is("gemm")) inputs->push_back(*bias);
  inputs->push_back(site.op.inputs[1]);
  inputs->push_back(site.op.inputs.size() > 2 ? site.op.inputs[2]
                                              : graph.filled({site.result.info.dtype, {}}, 0));
  if (product.is("conv")) inputs->push_back(*bias);
  params.erase("beta");
  graph.origin = product.origin;
  const View result = graph.call(product.is("conv")   ? "qlinear_conv"
                                 : product.is("gemm") ? "qgemm"
                                                      : "qlinear_mat_mul",
                                 *inputs, params);
  return graph.viewed(result, site.op.inputs[0].places, site.result.shape());
}

}  // namespace tensorop::fusion

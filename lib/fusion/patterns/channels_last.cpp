// A convolution reads and writes its channels last, behind views. The steps between two of them then find
// their inputs so, and the views cancel.

#include <algorithm>

#include "families/gemm/problem.hpp"
#include "fusion/patterns/patterns.hpp"
#include "ops/common.hpp"

namespace tensorop::fusion {
namespace {

Shape to_channels_last(int rank) {
  Shape perm = first_axes(rank);
  std::rotate(perm.begin() + 1, perm.begin() + 2, perm.end());
  return perm;
}

Shape undone(const Shape& perm) {
  Shape back(perm.size());
  for (std::int64_t axis = 0; axis < std::ssize(perm); ++axis) back[perm[axis]] = axis;
  return back;
}

View with_channels_last(const Site& site) {
  std::vector<View> inputs = site.op.inputs;
  const Shape perm = to_channels_last(inputs[0].info.rank());
  Json params = *site.op.params;
  params["layout"] = "nhwc";
  inputs[0] = site.graph.transposed(inputs[0], perm);
  return site.graph.transposed(site.graph.call(site.op.operation->name, inputs, params), undone(perm));
}

bool has_channels_first(const Op& op) {
  return op.operation->params->value("layout", "") == "nchw" && op.inputs[0].info.rank() > 2;
}

bool lies_in_order(const Graph& graph, const View& tensor, const Shape& perm) {
  const std::optional<View> turned = try_view(tensor, StridedView::transposed(tensor.shape(), perm), {});
  return turned && graph.is_whole(*turned);
}

// The order of its axes in memory, if it is all of a value and that is not their own.
std::optional<Shape> stored_order(const Graph& graph, const View& tensor) {
  const std::optional<Shape> strides = tensor.places.strides_for(tensor.shape());
  if (!strides || graph.is_whole(tensor)) return std::nullopt;
  Shape perm = first_axes(strides->size());
  std::ranges::stable_sort(perm, std::greater(), [&](std::int64_t axis) {
    return tensor.shape()[axis] == 1 ? INT64_MAX : (*strides)[axis];
  });
  return lies_in_order(graph, tensor, perm) ? std::optional(perm) : std::nullopt;
}

std::optional<View> reduced_in_order(const Site& site, const Shape& perm) {
  const View& input = site.op.inputs[0];
  Json params = *site.op.operation->params;
  if (!params.contains("axes") || params.at("axes").empty()) return std::nullopt;
  const Shape back = undone(perm);
  Shape axes;
  for (const std::size_t axis : resolve_axes("axes", params.at("axes").get<Shape>(), input.info))
    axes.push_back(back[axis]);
  params.update({{"axes", axes}, {"keepdims", 1}});
  return site.graph.transposed(
      site.graph.call(site.op.operation->name, {site.graph.transposed(input, perm)}, params), back);
}

std::optional<View> joined_in_order(const Site& site) {
  Graph& graph = site.graph;
  std::vector<View> inputs = site.op.inputs;
  for (const View& leader : site.op.inputs) {
    const std::optional<Shape> perm = graph.is_constant(leader) ? std::nullopt : stored_order(graph, leader);
    const auto follows = [&](const View& input) {
      return graph.is_constant(input) || lies_in_order(graph, input, *perm);
    };
    if (!perm || !std::ranges::all_of(inputs, follows)) continue;
    const std::size_t axis =
        resolve_axes("axis", {site.op.operation->params->at("axis").get<std::int64_t>()}, leader.info)
            .front();
    for (View& input : inputs) input = graph.transposed(input, *perm);
    return graph.transposed(graph.call("concat", inputs, {{"axis", undone(*perm)[axis]}}), undone(*perm));
  }
  return std::nullopt;
}

}  // namespace

std::optional<View> patches_as_gemm(const Site& site) {
  const std::optional<ConvProblem> conv =
      site.op.is("conv") ? problem_of<ConvProblem>(site.op) : std::nullopt;
  const auto tiles = [](const WindowAxis& axis) {
    return axis.kernel > 1 && axis.stride == axis.kernel && axis.dilation == 1 && axis.pad_before == 0 &&
           axis.output * axis.kernel == axis.input;
  };
  if (!conv || conv->channels_last || conv->groups != 1 || !std::ranges::all_of(conv->axes, tiles))
    return std::nullopt;
  Graph& graph = site.graph;
  std::vector<View> inputs = site.op.inputs;
  const int rank = inputs[0].info.rank();
  const bool is_last = lies_in_order(graph, inputs[0], to_channels_last(rank)) && !graph.is_whole(inputs[0]);
  Shape cut{conv->images, conv->input_channels};
  Shape perm{0};
  Shape taps;
  Shape pixels{conv->images};
  for (const WindowAxis& axis : conv->axes) {
    perm.push_back(std::ssize(cut));
    taps.push_back(std::ssize(cut) + 1);
    cut.insert(cut.end(), {axis.output, axis.kernel});
    pixels.push_back(axis.output);
  }
  // K runs as the input does, so that the copy has long rows.
  taps.insert(is_last ? taps.end() : taps.begin(), 1);
  perm.insert(perm.end(), taps.begin(), taps.end());
  const std::int64_t depth = inputs[1].info.elements() / conv->output_channels;
  inputs[0] = graph.transposed(inputs[0].reshaped(cut), perm).reshaped({product(pixels), depth});
  inputs[1] = (is_last ? graph.transposed(inputs[1], to_channels_last(rank)) : inputs[1])
                  .reshaped({conv->output_channels, depth});
  pixels.push_back(conv->output_channels);
  return graph.transposed(graph.call("gemm", inputs, {{"transB", 1}}).reshaped(pixels),
                          undone(to_channels_last(rank)));
}

std::optional<View> conv_channels_last(const Site& site) {
  if (!(site.op.is("conv") || site.op.is("conv_transpose")) || !has_channels_first(site.op))
    return std::nullopt;
  return with_channels_last(site);
}

std::optional<View> on_permuted_input(const Site& site) {
  const Op& op = site.op;
  if (op.is("concat")) return joined_in_order(site);
  const std::optional<Shape> perm =
      op.inputs.size() == 1 ? stored_order(site.graph, op.inputs[0]) : std::nullopt;
  if (!perm) return std::nullopt;
  if (op.operation->name.starts_with("reduce_")) return reduced_in_order(site, *perm);
  const int rank = op.inputs[0].info.rank();
  // Without a batch, a pool's first axis is its channels.
  const bool is_pool =
      op.operation->name.ends_with("pool") && has_channels_first(op) &&
      op.operation->params->value("kernel_shape", Shape(rank - 2)).size() + 2 == op.inputs[0].shape().size();
  if (is_pool && lies_in_order(site.graph, op.inputs[0], to_channels_last(rank)))
    return with_channels_last(site);
  return std::nullopt;
}

}  // namespace tensorop::fusion

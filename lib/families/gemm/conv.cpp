// A convolution is a product of its weights and the patches of its input, which the kernel finds as it goes.

#include <algorithm>

#include "families/copy/problem.hpp"
#include "families/gemm/gemm.hpp"
#include "families/gemm/problem.hpp"
#include "families/reduce/problem.hpp"
#include "families/window/problem.hpp"
#include "families/window/window.hpp"
#include "plan/arithmetic.hpp"

namespace tensorop {
namespace {

struct Sizes {
  std::int64_t input_pixels = 1;  // In one image.
  std::int64_t output_pixels = 1;
  std::int64_t taps = 1;

  explicit Sizes(const ConvProblem& conv) {
    for (const WindowAxis& axis : conv.axes) {
      require_indexable(std::abs(axis.pad_before) + reach(axis, std::max(axis.input, axis.output)));
      input_pixels *= axis.input;
      output_pixels *= axis.output;
      taps *= axis.kernel;
    }
  }
};

// With one channel in each group there is nothing to sum but the window.
std::optional<Window> as_depthwise(const ConvProblem& conv) {
  if (conv.input_channels != 1 || conv.output_channels != 1 || conv.transposed || conv.result != conv.dtype) {
    return std::nullopt;
  }
  const std::int64_t filters = conv.channels_last ? 1 : conv.groups;
  return Window({conv.dtype, {Reducer::Kind::sum}, conv.images * filters, conv.axes, conv.groups / filters},
                Filters{filters, conv.has_bias});
}

// Whether the input is a factor as it stands: each output pixel is made of the same pixel of the input.
bool is_pointwise(const ConvProblem& conv, int lanes) {
  const bool same_pixels = std::ranges::all_of(conv.axes, [](const WindowAxis& axis) {
    return axis.kernel == 1 && axis.stride == 1 && axis.pad_before == 0 && axis.input == axis.output;
  });
  // Smaller images would leave much of their last tile empty.
  constexpr std::int64_t min_pixels = 512;
  const std::int64_t pixels = Sizes(conv).input_pixels;
  return same_pixels && !conv.channels_last && pixels % lanes == 0 && pixels >= min_pixels;
}

// The output's innermost axis is the product's columns. `lanes` is what the channels are padded to.
Product product_of(const ConvProblem& conv, int lanes) {
  const Sizes sizes(conv);
  const std::int64_t channels = round_up(conv.input_channels, lanes);
  const std::int64_t own = conv.output_channels;
  const std::int64_t all = conv.groups * own;
  const std::int64_t pixels = sizes.output_pixels;
  Product product{conv.dtype, conv.result, {conv.groups}, own, conv.images * pixels, sizes.taps * channels};
  Factor weights{{}, {own * product.depth}, product.depth, 1};
  if (is_pointwise(conv, lanes)) {
    const std::int64_t group_elements = conv.input_channels * pixels;
    product.batch = {conv.images, conv.groups};
    product.columns = pixels;
    product.depth = conv.input_channels;
    weights.batch_strides.insert(weights.batch_strides.begin(), 0);
    product.factors = {weights, {{}, {conv.groups * group_elements, group_elements}, 1, pixels}};
    product.output = {{all * pixels, own * pixels}, pixels};
    product.addend_placement = {{0, own}, 1, 0};
    return product;
  }

  const Factor patches{{}, {channels}, conv.groups * channels, 1, true};
  product.windows = conv.axes;
  product.channels = channels;
  product.transposed = conv.transposed;
  if (conv.channels_last) {
    std::swap(product.rows, product.columns);
    product.factors = {patches, weights};
    product.output = {{own}, all};
    product.addend_placement = {{own}, 0, 1};
  } else {
    product.factors = {weights, patches};
    product.output = {{own * pixels}, pixels};
    product.image_columns = pixels;
    product.image_stride = all * pixels;
    product.addend_placement = {{own}, 1, 0};
  }
  return product;
}

// A copy of `source` with these axes, the last of which is padded to whole chunks; or the source, if it is
// so.
ValueId packed(ValueId source, DType type, const Shape& extents, const Shape& strides, int lanes,
               Destination& to) {
  CopyProblem copy{.element_bytes = size_of(type), .source_elements = product(extents)};
  const Shape dense = dense_strides(extents);
  bool unchanged = extents.back() % lanes == 0;
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    copy.axes.push_back({extents[axis], strides[axis], extents[axis]});
    unchanged = unchanged && (extents[axis] == 1 || strides[axis] == dense[axis]);
  }
  copy.axes.back().extent = round_up(extents.back(), lanes);
  const std::int64_t elements = copy.source_elements / extents.back() * copy.axes.back().extent;
  require_indexable(elements);
  if (unchanged || elements == 0) return source;
  const ValueId target = to.plan.add_temporary({elements * copy.element_bytes});
  emit_part(copy, source, target, to);
  return target;
}

// As [groups, output channels, taps, input channels].
ValueId packed_weights(const ConvProblem& conv, int lanes, Destination& to) {
  const std::int64_t taps = Sizes(conv).taps;
  const std::int64_t in = conv.input_channels;
  const std::int64_t out = conv.output_channels;
  const Shape strides{out * in * taps, conv.transposed ? taps : in * taps, 1,
                      conv.transposed ? out * taps : taps};
  return packed(to.reads[1], conv.dtype, {conv.groups, out, taps, in}, strides, lanes, to);
}

// As [images, pixels, groups, channels].
ValueId packed_input(const ConvProblem& conv, int lanes, Destination& to) {
  const std::int64_t pixels = Sizes(conv).input_pixels;
  const std::int64_t in = conv.input_channels;
  const Shape extents{conv.images, pixels, conv.groups, in};
  const Shape planar{conv.groups * in * pixels, 1, in * pixels, pixels};
  return packed(to.reads[0], conv.dtype, extents, conv.channels_last ? dense_strides(extents) : planar, lanes,
                to);
}

}  // namespace

std::vector<Choice> choices(const ConvProblem& problem, const Limits& limits) {
  if (problem.transposed && !problem.finite_weights) {
    throw unsupported(
        "a weight is not finite, and the kernels would spread it to outputs that it has no part in");
  }
  if (const auto depthwise = as_depthwise(problem)) {
    require_indexable(*depthwise);
    std::vector<Choice> result = patch_choices(*depthwise, limits);
    if (!result.empty()) {
      add_launch_variations(result, Choice(result.front()), limits);
      return result;
    }
  }
  return tiled_choices(product_of(problem, 4), limits);
}

void emit(const ConvProblem& problem, const Choice& choice, Destination& to) {
  if (choice.kernel == "window_patch") return emit_patch(as_depthwise(problem).value(), choice, to);
  const int lanes = factor_lanes(choice);
  const Sizes sizes(problem);
  require_indexable(problem.images * problem.groups * problem.input_channels * sizes.input_pixels);
  Product product = product_of(problem, lanes);
  product.factors[problem.channels_last ? 1 : 0].slot = packed_weights(problem, lanes, to);
  product.factors[problem.channels_last ? 0 : 1].slot =
      product.windows.empty() ? to.reads[0] : packed_input(problem, lanes, to);
  if (problem.has_bias) product.addend = to.reads[2];
  emit_tiled(product, choice, to);
}

}  // namespace tensorop

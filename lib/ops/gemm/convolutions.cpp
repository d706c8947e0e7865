#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "families/gemm/problem.hpp"
#include "families/window/problem.hpp"
#include "ops/common.hpp"
#include "ops/composer.hpp"
#include "ops/gemm/gemm_work.hpp"
#include "ops/operators.hpp"
#include "ops/window_geometry.hpp"
#include "reference/products.hpp"
#include "tensor/error.hpp"

namespace tensorop {
namespace {

// The spatial axes that the kernels take.
constexpr int most_kernel_axes = 3;

void check_ranks(bool transposed, const TensorInfo& input, const TensorInfo& weights) {
  const int most_axes = most_kernel_axes + (transposed ? 0 : 1);
  if (input.rank() < 3 || input.rank() > 2 + most_axes) {
    throw bad_input("the input is {}; wanted a batch, channels and 1 to {} spatial axes", describe(input),
                    most_axes);
  }
  if (weights.rank() != input.rank()) {
    throw bad_input("the weights are {} and the input {}; wanted as many axes in each", describe(weights),
                    describe(input));
  }
}

Shape convolution_kernel(Params& params, const TensorInfo& weights) {
  Shape kernel(weights.shape.begin() + 2, weights.shape.end());
  if (product(kernel) == 0) {
    throw bad_input("the weights are {}; wanted at least one tap on each spatial axis", describe(weights));
  }
  params.default_to("kernel_shape", kernel);
  const Shape given = params.integers("kernel_shape", kernel.size(), "one for each spatial axis");
  if (given != kernel) {
    throw bad_input("parameter 'kernel_shape' is [{}]; wanted the weights' own, [{}]", fmt::join(given, ","),
                    fmt::join(kernel, ","));
  }
  return kernel;
}

void read_channels(const Params& params, const Operation& operation, ConvProblem& conv) {
  const TensorInfo& input = operation.inputs[0];
  const Shape& weights = operation.inputs[1].shape;
  conv.groups = params.integer("group", {1, max_span});
  if (weights[0] % conv.groups != 0) {
    throw bad_input("parameter 'group' is {}; wanted a divisor of the weights' first extent, {}", conv.groups,
                    weights[0]);
  }
  conv.input_channels = conv.transposed ? weights[0] / conv.groups : weights[1];
  conv.output_channels = conv.transposed ? weights[1] : weights[0] / conv.groups;
  const std::int64_t found = conv.channels_last ? input.shape.back() : input.shape[1];
  const std::int64_t wanted = saturating_product(conv.groups, conv.input_channels);
  if (found != wanted) {
    throw bad_input("the input is {}, with {} channels in layout {}; weights of {} with group={} want {}",
                    describe(input), found, params.text("layout"), format_shape(weights), conv.groups,
                    wanted);
  }
  const std::int64_t outputs = saturating_product(conv.groups, conv.output_channels);
  if (conv.has_bias && operation.inputs[2].shape != Shape{outputs}) {
    throw bad_input("the bias is {}; wanted one value for each of the {} output channels",
                    describe(operation.inputs[2]), outputs);
  }
}

// A copy makes more images of the first axis's windows, and more channels of its taps. The weights fit as
// they lie.
void lower_without_first_axis(ConvProblem conv, Operation& operation) {
  const WindowAxis first = conv.axes.front();
  conv.axes.erase(conv.axes.begin());
  const std::int64_t channels = conv.groups * conv.input_channels;
  std::int64_t pixels = 1;
  std::int64_t output_pixels = 1;
  for (const WindowAxis& axis : conv.axes) {
    pixels *= axis.input;
    output_pixels *= axis.output;
  }
  Composer composer(operation);
  Lowered x = composer.input(0);
  const std::size_t place = conv.channels_last ? 1 : 2;
  if (first.pad_before + first.pad_after > 0)
    x = composer.call(
        "pad", {x},
        fmt::format(R"({{"pads": [{}, {}], "axes": [{}]}})", first.pad_before, first.pad_after, place));
  const Shape apart = dense_strides(x.info.shape);
  const std::int64_t windows_apart = first.stride * apart[place];
  const std::int64_t taps_apart = first.dilation * apart[place];
  std::vector<Lowered> reads{
      conv.channels_last ? composer.strided(x, {conv.images, first.output, pixels, channels, first.kernel},
                                            {apart[0], windows_apart, channels, 1, taps_apart})
                         : composer.strided(x, {conv.images, first.output, channels, first.kernel, pixels},
                                            {apart[0], windows_apart, apart[1], taps_apart, 1}),
      composer.input(1)};
  if (conv.has_bias) reads.push_back(composer.input(2));
  const TensorInfo sums{conv.result,
                        {conv.images, first.output, conv.groups * conv.output_channels, output_pixels}};
  conv.images *= first.output;
  conv.input_channels *= first.kernel;
  const Lowered y = composer.solve(conv, reads, sums);
  composer.give(0, conv.channels_last ? y : composer.transposed(y, {0, 2, 1, 3}));
  composer.finish();
}

void set_lowering(const ConvProblem& conv, Operation& operation) {
  if (conv.axes.size() > most_kernel_axes) return lower_without_first_axis(conv, operation);
  lower_to(operation, conv);
  if (!conv.transposed) return;
  const auto refusal = [](std::int64_t, Bits) {
    return unsupported(
        "a weight is not finite, and the kernels would spread it to outputs that it has no part in");
  };
  operation.preconditions = {{1, {ValidValues::Kind::finite}, refusal, true}};
}

void define_convolution(bool transposed, Params& params, Operation& operation) {
  require_one_type(operation.inputs);
  const TensorInfo& input = operation.inputs[0];
  check_ranks(transposed, input, operation.inputs[1]);
  ConvProblem conv{.dtype = input.dtype,
                   .result = input.dtype,
                   .images = input.shape[0],
                   .channels_last = params.text("layout") == "nhwc",
                   .has_bias = operation.inputs.size() > 2,
                   .transposed = transposed};
  read_channels(params, operation, conv);
  const Shape kernel = convolution_kernel(params, operation.inputs[1]);
  const auto first = input.shape.begin() + (conv.channels_last ? 1 : 2);
  const Shape extents(first, first + std::ssize(kernel));
  conv.axes =
      transposed ? spread_windows(params, extents, kernel) : place_windows(params, extents, kernel, false);

  reference::Convolution form{
      {}, conv.groups, conv.input_channels, conv.output_channels, conv.channels_last, transposed};
  Shape shape{conv.images};
  std::int64_t terms = conv.input_channels;
  for (const WindowAxis& axis : conv.axes) {
    form.axes.push_back({axis.input, axis.output, axis.kernel, axis.stride, axis.dilation, axis.pad_before});
    shape.push_back(axis.output);
    terms *= axis.kernel;
  }
  shape.insert(conv.channels_last ? shape.end() : shape.begin() + 1,
               saturating_product(conv.groups, conv.output_channels));
  set_output(operation, 0, {input.dtype, shape});

  std::int64_t elements_read = conv.images * conv.groups * conv.input_channels;
  for (const WindowAxis& axis : conv.axes) {
    elements_read *= transposed ? axis.input : std::max<std::int64_t>(positions_read(axis), 0);
  }
  count_bytes(operation, elements_read * size_of(input.dtype) + operation.inputs[1].bytes() +
                             (conv.has_bias ? operation.inputs[2].bytes() : 0));
  count_products(operation, terms);
  if (transposed)
    operation.flops = saturating_product(2 * input.elements(), conv.output_channels * product(kernel));
  set_lowering(conv, operation);
  operation.reference = [form](std::span<const Tensor> inputs, int, Range range) {
    return reference::convolve(form, inputs[0], inputs[1], inputs.size() > 2 ? &inputs[2] : nullptr, range);
  };
}

ParamSchema& named(std::vector<ParamSchema>& params, std::string_view name) {
  return *std::ranges::find(params, name, &ParamSchema::name);
}

OperatorSchema convolution(bool transposed) {
  std::vector<ParamSchema> params = window_params();
  named(params, "strides").pytorch_note.clear();
  params.insert(
      params.end(),
      {{"group", ParamKind::integer, "1",
        "How many sets of channels are convolved apart; as many as there are channels is depthwise"},
       {"kernel_shape", ParamKind::integers, "",
        "The weights' spatial extents, which it must match if given"},
       {"layout",
        ParamKind::choice,
        "nchw",
        "Of the input and the output; the weights keep their order",
        false,
        {"nchw", "nhwc"}}});
  OperatorSchema schema{.name = "conv",
                        .group = "Products",
                        .summary = "Convolution (cross-correlation) along 1 to 4 axes",
                        .inputs = {{"x", "[N, C, spatial axes...], or with nhwc [N, spatial axes..., C]"},
                                   {"w", "[M, C / group, kernel...]"},
                                   {"bias", "[M]", true}},
                        .outputs = {{"y", "With M channels"}},
                        .params = std::move(params),
                        .types = float_types(),
                        .example = {{"rand:{T}:1x3x8x8", "rand:{T}:3x3x3x3"}, {"pads=1"}},
                        .define = std::bind_front(define_convolution, transposed)};
  if (!transposed) return schema;
  schema.name = "conv_transpose";
  schema.summary = "The transpose of a convolution, which spreads each input over a window";
  schema.inputs[1].help = "[C, M / group, kernel...]";
  named(schema.params, "pads").help =
      "What is cut from the output at the start of each spatial axis, then at the end of each";
  named(schema.params, "auto_pad").help =
      "SAME cuts so that output = input * stride, the odd one at the end (UPPER) or the start (LOWER)";
  schema.params.insert(
      schema.params.end(),
      {{"output_padding", ParamKind::integers, "0", "Added to the end of each of the output's spatial axes"},
       {"output_shape", ParamKind::integers, "", "The output's spatial extents; `pads` then has no effect"}});
  return schema;
}

}  // namespace

std::vector<OperatorSchema> convolution_operators() {
  return {convolution(false), convolution(true)};
}

}  // namespace tensorop

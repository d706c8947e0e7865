// Operators that read an image at coordinates which another tensor holds, and the one that makes such a
// tensor.

#include "reference/warps.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "families/gemm/problem.hpp"
#include "families/map/formulas.hpp"
#include "families/map/problem.hpp"
#include "ops/gemm/gemm_work.hpp"
#include "ops/index_kernels.hpp"
#include "ops/operators.hpp"
#include "ops/window_geometry.hpp"

namespace tensorop {
namespace {

// In the order of GridSampling::Outside.
std::vector<std::string> grid_paddings() {
  return {"zeros", "border", "reflection"};
}

// The extents after the batch and the channels, of which none is 0.
Shape sampled_extents(const TensorInfo& input, int most_axes) {
  if (input.rank() < 3 || input.rank() > 2 + most_axes ||
      std::count(input.shape.begin() + 2, input.shape.end(), 0) > 0)
    throw bad_input("the input is {}; wanted a batch, channels and 1 to {} spatial axes that are not empty",
                    describe(input), most_axes);
  return {input.shape.begin() + 2, input.shape.end()};
}

GenerateProblem grid_sample_rule(const Operation& operation, const Shape& extents,
                                 const reference::GridSampling& sampling) {
  const TensorInfo& input = operation.inputs[0];
  const TensorInfo& grid = operation.inputs[1];
  const Shape& shape = operation.outputs[0].shape;
  const DType type = sampling.taps == 1 ? piece_type(size_of(input.dtype)) : input.dtype;
  const std::int64_t aligned = sampling.align_corners ? 1 : 0;
  Shape periods;
  for (const std::int64_t extent : extents) periods.push_back(2 * (extent - aligned));
  return {.kernel = "grid_sample",
          .output = {type, shape},
          .inputs = {{"data", {type, input.shape}}, {"grid", grid}},
          .constants = {{"RANK", std::ssize(extents)},
                        {"TAPS", sampling.taps},
                        {"OUTSIDE", static_cast<int>(sampling.outside)},
                        {"ALIGNED", aligned}},
          .extents = {{"channels", shape[1]}, {"points", split_at(shape, 0, 2).inner}},
          .extent_lists = {{"period", periods}},
          .number_lists = {{"extent", extents}},
          .computes_in = type == DType::f64 ? type : grid.dtype,
          .chunk_bytes = extents.size() > 3 ? 1 : 4,
          .plane_outputs = split_at(shape, 0, 2).inner,
          .reach = saturating_product(9, std::ranges::max(extents))};
}

void define_grid_sample(Params& params, Operation& operation) {
  const TensorInfo& input = operation.inputs[0];
  const TensorInfo& grid = operation.inputs[1];
  const Shape extents = sampled_extents(input, 6);
  require_among("input 'grid'", grid.dtype, float_types());
  if (grid.rank() != input.rank() || grid.shape[0] != input.shape[0] ||
      grid.shape.back() != std::ssize(extents)) {
    throw bad_input(
        "the grid is {} and the input {}; wanted the same batch and rank, and {} coordinates along the last "
        "axis",
        describe(grid), describe(input), extents.size());
  }
  const std::string mode = params.text("mode");
  const std::vector<std::string> paddings = grid_paddings();
  const reference::GridSampling sampling{
      mode == "nearest"  ? 1
      : mode == "linear" ? 2
                         : 4,
      static_cast<reference::GridSampling::Outside>(std::ranges::find(paddings, params.text("padding_mode")) -
                                                    paddings.begin()),
      params.flag("align_corners")};
  if (sampling.taps > 1 && !is_float(input.dtype) &&
      (size_of(input.dtype) > 2 || input.dtype == DType::boolean))
    throw bad_input("the input is {}; wanted floats, or integers of 8 or 16 bits, for mode {}",
                    describe(input), mode);
  Shape shape{input.shape[0], input.shape[1]};
  shape.insert(shape.end(), grid.shape.begin() + 1, grid.shape.end() - 1);
  set_output(operation, 0, {input.dtype, shape});

  const std::int64_t taps = product(Shape(extents.size(), sampling.taps));
  const std::int64_t reads = saturating_product(operation.outputs[0].elements(), taps);
  count_bytes(operation, std::min(input.elements(), reads) * size_of(input.dtype) + grid.bytes());
  if (taps > 1) {
    operation.sum_length = taps;
    operation.flops = saturating_product(2, reads);
    operation.error.rounds_floats_to_integers = true;
  }
  operation.position_inputs = {1};
  lower_to(operation, grid_sample_rule(operation, extents, sampling));
  operation.reference = [sampling](std::span<const Tensor> inputs, int, Range range) {
    return reference::grid_sample(inputs[0], inputs[1], sampling, range);
  };
}

void define_affine_grid(Params& params, Operation& operation) {
  const TensorInfo& theta = operation.inputs[0];
  const Shape size = params.integers("size", {0, max_span});
  const std::int64_t rank = std::ssize(size) - 2;
  if ((rank != 2 && rank != 3) || theta.shape != Shape{size[0], rank, rank + 1}) {
    throw bad_input(
        "'theta' is {} and parameter 'size' [{}]; wanted Nx2x3 with N,C,H,W, or Nx3x4 with N,C,D,H,W",
        describe(theta), fmt::join(size, ","));
  }
  const bool aligned = params.flag("align_corners");
  const Shape extents(size.begin() + 2, size.end());
  Shape shape{size[0]};
  Shape spans;
  for (const std::int64_t extent : extents) {
    shape.push_back(extent);
    spans.push_back(std::max<std::int64_t>(aligned ? extent - 1 : extent, 1));
  }
  shape.push_back(rank);
  set_output(operation, 0, {theta.dtype, shape});
  count_bytes(operation, theta.bytes());
  operation.sum_length = rank + 1;
  operation.flops = saturating_product(operation.outputs[0].elements(), 2 * rank);
  lower_to(operation, GenerateProblem{.kernel = "affine_grid",
                                      .output = operation.outputs[0],
                                      .inputs = {{"theta", theta}},
                                      .constants = {{"RANK", rank}},
                                      .extent_lists = {{"extent", extents}},
                                      .number_lists = {{"span", spans}},
                                      .computes_in = theta.dtype});
  operation.reference = [=](std::span<const Tensor> inputs, int, Range range) {
    return reference::affine_grid(inputs[0], extents, aligned, range);
  };
}

GenerateProblem deformed_columns(const Operation& operation, const reference::Deformation& form) {
  const TensorInfo& input = operation.inputs[0];
  const std::int64_t taps = split_at(operation.inputs[1].shape, 0, 2).inner;
  const std::int64_t windows = split_at(operation.outputs[0].shape, 0, 2).inner;
  GenerateProblem problem{
      .kernel = "deformed_columns",
      .output = {computed_type(input.dtype), {input.shape[0], input.shape[1], taps, windows}},
      .inputs = {{"data", input}, {"offsets", operation.inputs[2]}},
      .constants = {{"RANK", std::ssize(form.axes)}},
      .extents = {{"sharing", input.shape[1] / form.offset_groups},
                  {"all_taps", taps},
                  {"all_windows", windows}},
      .computes_in = input.dtype};
  check_shape(problem.output, "the matrix of samples");
  if (operation.has_input(4)) problem.inputs.push_back({"mask", operation.inputs[4]});
  for (const reference::PoolAxis& axis : form.axes) {
    problem.extent_lists["taps"].push_back(axis.kernel);
    problem.extent_lists["windows"].push_back(axis.output);
    for (const auto& [name, value] : {std::pair{"extent", axis.input},
                                      {"stride", axis.stride},
                                      {"dilation", axis.dilation},
                                      {"pad", axis.pad_before}})
      problem.number_lists[name].push_back(value);
    // So that the greatest offset leaves the image, and does not overflow.
    problem.reach = std::max(problem.reach, 4 * (axis.pad_before + axis.input + axis.pad_after));
  }
  return problem;
}

// The samples are stored as an im2col matrix, over which it is a pointwise convolution. 16-bit floats are
// widened first, so that only the result is rounded.
Lowering deformed_steps(const Operation& operation, const reference::Deformation& form) {
  const GenerateProblem columns = deformed_columns(operation, form);
  const DType real = columns.output.dtype;
  const TensorInfo& output = operation.outputs[0];
  Lowering lowering;
  const auto widened = [&](int input) {
    const TensorInfo& info = operation.inputs[input];
    if (info.dtype == real) return ValueId::input(input);
    const ValueId wide = lowering.add_temporary({real, info.shape});
    lowering.steps.push_back(
        {map_problem("cast", {info}, {real, info.shape}), {ValueId::input(input)}, {wide}});
    return wide;
  };
  std::vector<ValueId> sampled{ValueId::input(0), ValueId::input(2)};
  if (operation.has_input(4)) sampled.push_back(ValueId::input(4));
  std::vector<ValueId> operands{add_generated(lowering, columns, sampled), widened(1)};
  if (operation.has_input(3)) operands.push_back(widened(3));

  const std::int64_t windows = columns.output.shape[3];
  const ConvProblem pointwise{.dtype = real,
                              .result = real,
                              .images = output.shape[0],
                              .groups = form.groups,
                              .input_channels = split_at(operation.inputs[1].shape, 0, 1).inner,
                              .output_channels = output.shape[1] / form.groups,
                              .axes = {{.input = windows, .output = windows}},
                              .has_bias = operation.has_input(3)};
  const ValueId sums =
      output.dtype == real ? ValueId::output(0) : lowering.add_temporary({real, output.shape});
  lowering.steps.push_back({pointwise, operands, {sums}});
  if (output.dtype != real)
    lowering.steps.push_back(
        {map_problem("cast", {{real, output.shape}}, output), {sums}, {ValueId::output(0)}});
  return lowering;
}

reference::Deformation read_deformation(Params& params, const TensorInfo& input, const TensorInfo& weights) {
  const Shape extents = sampled_extents(input, 6);
  reference::Deformation form{
      {}, params.integer("group", {1, max_span}), params.integer("offset_group", {1, max_span})};
  if (weights.rank() != input.rank() || weights.shape[0] % form.groups != 0 ||
      saturating_product(weights.shape[1], form.groups) != input.shape[1] ||
      split_at(weights.shape, 0, 2).inner == 0) {
    throw bad_input(
        "the weights are {} and the input {}; with group={}, wanted [a multiple of the groups, channels in a "
        "group, taps...]",
        describe(weights), describe(input), form.groups);
  }
  if (input.shape[1] % form.offset_groups != 0)
    throw bad_input("parameter 'offset_group' is {}; wanted a divisor of the {} channels", form.offset_groups,
                    input.shape[1]);
  const Shape kernel(weights.shape.begin() + 2, weights.shape.end());
  params.default_to("kernel_shape", kernel);
  if (params.integers("kernel_shape", kernel.size(), "one for each spatial axis") != kernel)
    throw bad_input("parameter 'kernel_shape' is not the weights' own, [{}]", fmt::join(kernel, ","));
  for (const WindowAxis& axis : place_windows(params, extents, kernel, false))
    form.axes.push_back(
        {axis.input, axis.output, axis.kernel, axis.stride, axis.dilation, axis.pad_before, axis.pad_after});
  return form;
}

void define_deform_conv(Params& params, Operation& operation) {
  const TensorInfo& input = operation.inputs[0];
  const TensorInfo& weights = operation.inputs[1];
  require_among("input 'w'", weights.dtype, {input.dtype});
  const reference::Deformation form = read_deformation(params, input, weights);
  const auto by_window = [&](std::int64_t channels) {
    Shape shape{input.shape[0], channels};
    for (const reference::PoolAxis& axis : form.axes) shape.push_back(axis.output);
    return shape;
  };
  std::int64_t bytes = input.bytes() + weights.bytes();
  const auto require = [&](int place, std::string_view name, const Shape& shape, std::string_view meaning) {
    if (!operation.has_input(place)) return;
    const TensorInfo wanted{input.dtype, shape};
    if (operation.inputs[place] != wanted)
      throw bad_input("input '{}' is {}; wanted {}: {}", name, describe(operation.inputs[place]),
                      describe(wanted), meaning);
    bytes += wanted.bytes();
  };
  const std::int64_t moved = saturating_product(form.offset_groups, split_at(weights.shape, 0, 2).inner);
  require(2, "offset", by_window(saturating_product(moved, std::ssize(form.axes))),
          "a channel for each offset group, tap and axis");
  require(3, "b", {weights.shape[0]}, "a value for each output channel");
  require(4, "mask", by_window(moved), "a channel for each offset group and tap");
  set_output(operation, 0, {input.dtype, by_window(weights.shape[0])});
  count_bytes(operation, bytes);
  count_products(operation, split_at(weights.shape, 0, 1).inner);
  operation.position_inputs = {2};
  lower_to_steps(operation, deformed_steps(operation, form));
  operation.reference = [form, biased = operation.has_input(3)](std::span<const Tensor> inputs, int,
                                                                Range range) {
    reference::Deformation whole = form;
    whole.bias = biased ? &inputs[3] : nullptr;
    whole.mask = inputs.size() > 4 ? &inputs[4] : nullptr;
    return reference::deform_conv(inputs[0], inputs[1], inputs[2], whole, range);
  };
}

std::vector<ParamSchema> deformation_params() {
  std::vector<ParamSchema> params = window_params();
  params.front().pytorch_note.clear();
  params.insert(
      params.end(),
      {{"group", ParamKind::integer, "1", "How many sets of channels are convolved apart"},
       {"offset_group", ParamKind::integer, "1", "How many sets of channels have offsets of their own"},
       {"kernel_shape", ParamKind::integers, "",
        "The weights' spatial extents, which it must match if given"}});
  return params;
}

}  // namespace

std::vector<OperatorSchema> warp_operators() {
  const TensorSchema image{"x", "[N, C, spatial axes...]"};
  const ParamSchema aligned{"align_corners", ParamKind::flag, "0",
                            "Whether -1 and 1 are the centres of the outer pixels, and not their edges"};
  const std::vector<OperatorSchema> all{
      {.name = "grid_sample",
       .summary = "Reads an image at each point of a grid",
       .inputs = {image,
                  {"grid", "Floats, [N, output axes..., coordinates]: from -1 to 1, the last axis's first"}},
       .outputs = {{"y", "[N, C, output axes...]"}},
       .params = {{"mode",
                   ParamKind::choice,
                   "linear",
                   "How a point between pixels is read; nearest takes the even one of two",
                   false,
                   {"linear", "nearest", "cubic"},
                   "PyTorch's names are bilinear and bicubic"},
                  {"padding_mode", ParamKind::choice, "zeros", "What lies outside the image", false,
                   grid_paddings()},
                  aligned},
       .types = every_type(),
       .example = {{"rand:{T}:1x3x8x8", "rand:f32:1x5x6x2"}, {"mode=nearest"}},
       .define = define_grid_sample},
      {.name = "affine_grid",
       .summary = "The grid with which grid_sample applies an affine transform",
       .inputs = {{"theta", "[N, 2, 3] or [N, 3, 4]"}},
       .outputs = {{"grid", "[N, H, W, 2] or [N, D, H, W, 3]"}},
       .params = {input_param(1, {"size", ParamKind::integers, "", "N, C, H, W or N, C, D, H, W", true}),
                  aligned},
       .types = float_types(),
       .example = {{"rand:{T}:2x2x3"}, {"size=2,3,5,6"}},
       .define = define_affine_grid},
      {.name = "deform_conv",
       .summary = "A convolution in which each tap of each window is moved, and read by linear interpolation",
       .inputs = {image,
                  {"w", "[M, C / group, taps...]"},
                  {"offset", "[N, offset_group * taps * spatial axes, output axes...], in pixels"},
                  {"b", "[M]", true},
                  {"mask", "[N, offset_group * taps, output axes...]: a factor for each sample", true}},
       .outputs = {{"y", "[N, M, output axes...]"}},
       .params = deformation_params(),
       .types = float_types(),
       .example = {{"rand:{T}:1x2x6x7", "rand:{T}:3x2x2x2", "rand:{T}:1x8x5x6"}},
       .define = define_deform_conv,
       .matrix_product = true}};
  return in_group("Sampling", {all});
}

}  // namespace tensorop

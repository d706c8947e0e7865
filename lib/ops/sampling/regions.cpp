// Operators that pool each region of interest into a grid of bins.

#include "reference/regions.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "families/region/problem.hpp"
#include "ops/index_kernels.hpp"
#include "ops/operators.hpp"

namespace tensorop {
namespace {

constexpr Bounds region_bin_counts{1, 1 << 24};

void require_region_column(Operation& operation, const ValidValues& valid, std::string wanted) {
  const auto refusal = [op = operation.name, type = operation.inputs[1].dtype, wanted = std::move(wanted)](
                           std::int64_t position, Bits bits) {
    return bad_input("{}: element {} of 'rois' is {}; wanted {}", op, position, to_double(type, bits),
                     wanted);
  };
  operation.preconditions.push_back({1, valid, refusal});
}

// Sets all that the two operators share, and returns a problem that takes the greatest pixel.
RegionProblem start_regions(const Params& params, Operation& operation, std::int64_t fields,
                            const Shape& bins) {
  const TensorInfo& input = operation.inputs[0];
  const TensorInfo& regions = operation.inputs[1];
  if (input.rank() != 4 || input.shape[2] == 0 || input.shape[3] == 0)
    throw bad_input("the input is {}; wanted NxCxHxW with at least one row and column", describe(input));
  require_among("input 'rois'", regions.dtype,
                input.dtype == DType::f32 ? std::vector{DType::f32} : std::vector{input.dtype, DType::f32});
  if (regions.rank() != 2 || regions.shape[1] != fields)
    throw bad_input("input 'rois' is {}; wanted a row of {} for each region", describe(regions), fields);
  const double scale = static_cast<float>(params.finite_real("spatial_scale", 0));
  if (scale > farthest_region_edge)
    throw bad_input("parameter 'spatial_scale' is {}; wanted at most {}", scale, farthest_region_edge);
  set_output(operation, 0, {input.dtype, {regions.shape[0], input.shape[1], bins[0], bins[1]}});

  const auto limit = static_cast<std::int64_t>(std::min(farthest_region_edge / scale, 0x1p62));
  for (std::int64_t column = fields - 4; column < fields; ++column)
    require_region_column(operation, {ValidValues::Kind::below, 0, limit, column, fields},
                          fmt::format("a coordinate below {} in magnitude", limit));
  operation.position_inputs.push_back(1);
  return {
      input, operation.outputs[0].shape, RegionProblem::Pooling::greatest_pixel, regions.dtype, DType::i64,
      scale};
}

void finish_regions(Operation& operation, const RegionProblem& problem, std::int64_t taps) {
  const std::int64_t read =
      std::min(problem.input.elements(), saturating_product(operation.outputs[0].elements(), taps));
  count_bytes(operation, read * size_of(problem.input.dtype) + operation.inputs[1].bytes() +
                             (operation.has_input(2) ? operation.inputs[2].bytes() : 0));
  // With no images, no region is valid.
  lower_to_steps(operation, problem.input.shape[0] == 0
                                ? Lowering{}
                                : Lowering{{step_on(problem, operation.inputs.size(), 1)}});
}

// In a bin of a region that is the whole image.
std::int64_t pixels_in_bin(const RegionProblem& problem) {
  return (problem.input.shape[2] / problem.output[2] + 1) * (problem.input.shape[3] / problem.output[3] + 1);
}

void define_roi_align(Params& params, Operation& operation) {
  const Shape extents{params.integer("output_height", region_bin_counts),
                      params.integer("output_width", region_bin_counts)};
  RegionProblem problem = start_regions(params, operation, 4, extents);
  const TensorInfo& images = index_input(operation, 2, "batch_indices");
  if (images.shape != Shape{problem.output[0]})
    throw bad_input("input 'batch_indices' is {}; wanted one for each of the {} regions", describe(images),
                    problem.output[0]);
  require_within(operation, 2, "batch_indices", {ValidValues::Kind::within, 0, problem.input.shape[0] - 1},
                 fmt::format("since the batch has the extent {}", problem.input.shape[0]));

  const bool maximum = params.text("mode") == "max";
  problem.pooling = maximum ? RegionProblem::Pooling::greatest_term : RegionProblem::Pooling::mean_of_samples;
  problem.index_type = images.dtype;
  problem.half_pixel = params.text("coordinate_transformation_mode") == "half_pixel";
  problem.ratio = std::max<std::int64_t>(params.integer("sampling_ratio", {-1, 1024}), 0);
  const std::int64_t taps = 4 * (problem.ratio > 0 ? problem.ratio * problem.ratio : pixels_in_bin(problem));
  finish_regions(operation, problem, taps);
  operation.sum_length = maximum ? 1 : taps;
  operation.flops = saturating_product(operation.outputs[0].elements(), 2 * taps);
  const reference::RegionBins bins{extents[0],         extents[1],    problem.scale,
                                   problem.half_pixel, problem.ratio, maximum};
  operation.reference = [bins](std::span<const Tensor> inputs, int, Range range) {
    return reference::roi_align(inputs[0], inputs[1], inputs[2], bins, range);
  };
}

void define_max_roi_pool(Params& params, Operation& operation) {
  const Shape extents = params.integers("pooled_shape", 2, "height and width", region_bin_counts);
  const RegionProblem problem = start_regions(params, operation, 5, extents);
  for (const auto kind : {ValidValues::Kind::not_negative, ValidValues::Kind::below}) {
    require_region_column(operation, {kind, 0, problem.input.shape[0], 0, 5},
                          fmt::format("0 to {}, since the batch has the extent {}",
                                      problem.input.shape[0] - 1, problem.input.shape[0]));
  }
  finish_regions(operation, problem, pixels_in_bin(problem));
  const reference::RegionBins bins{extents[0], extents[1], problem.scale};
  operation.reference = [bins](std::span<const Tensor> inputs, int, Range range) {
    return reference::max_roi_pool(inputs[0], inputs[1], bins, range);
  };
}

}  // namespace

std::vector<OperatorSchema> region_operators() {
  const TensorSchema image{"x", "[N, C, H, W]"};
  const TensorSchema pooled{"y", "[regions, C, height, width]"};
  const ParamSchema scale{"spatial_scale", ParamKind::real, "1",
                          "Turns the regions' coordinates into pixels of x"};
  const std::vector<OperatorSchema> all{
      {.name = "roi_align",
       .summary = "Pools bilinear samples in each bin of each region",
       .inputs = {image,
                  {"rois", "[regions, 4]: x1, y1, x2, y2, of x's type or f32"},
                  {"batch_indices", "i32 or i64: the image that each region is in"}},
       .outputs = {pooled},
       .params =
           {{"output_height", ParamKind::integer, "1", "Rows of bins"},
            {"output_width", ParamKind::integer, "1", "Columns of bins"},
            {"sampling_ratio", ParamKind::integer, "0",
             "Samples along each axis of a bin; 0 or -1 takes its size, rounded up"},
            scale,
            {"mode",
             ParamKind::choice,
             "avg",
             "max takes the greatest weighted pixel of any sample",
             false,
             {"avg", "max"}},
            {"coordinate_transformation_mode",
             ParamKind::choice,
             "half_pixel",
             "half_pixel moves regions back by half a pixel; the other makes them at least one pixel wide",
             false,
             {"half_pixel", "output_half_pixel"},
             "torchvision's default, aligned=False, is output_half_pixel"}},
       .types = float_types(),
       .example = {{"rand:{T}:2x3x12x12", "rand:{T}:5x4:0..12", "rand:i64:5:0..1"},
                   {"output_height=3", "output_width=3", "sampling_ratio=2"}},
       .define = define_roi_align},
      {.name = "max_roi_pool",
       .summary = "The greatest pixel in each bin of each region, or 0 where it has none",
       .inputs = {image,
                  {"rois",
                   "[regions, 5]: image, x1, y1, x2, y2, of x's type or f32; the last pixel is included"}},
       .outputs = {pooled},
       .params = {{"pooled_shape", ParamKind::integers, "",
                   "Rows and columns of bins; one number stands for both", true},
                  scale},
       .types = float_types(),
       .example = {{"rand:{T}:9x3x8x8", "rand:{T}:5x5:0..8"}, {"pooled_shape=2"}},
       .define = define_max_roi_pool}};
  return in_group("Sampling", {all});
}

}  // namespace tensorop

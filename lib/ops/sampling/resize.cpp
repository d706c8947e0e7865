#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "families/resize/problem.hpp"
#include "ops/common.hpp"
#include "ops/operators.hpp"
#include "ops/sampling/resize_taps.hpp"
#include "tensor/error.hpp"

namespace tensorop {
namespace {

using reference::ResizedAxis;

// A table has an entry for each output position.
constexpr std::int64_t max_extent = 1 << 28;
// From here on f32 cannot tell a pixel's centre from its edge.
constexpr std::int64_t max_f32_extent = 1 << 22;

std::vector<double> reals_for(const Params& params, std::string_view name, std::size_t count,
                              std::string_view meaning) {
  std::vector<double> values = params.reals(name);
  if (values.size() != count) {
    throw bad_input("parameter '{}' has {} entries; wanted {}: {}", name, values.size(), count, meaning);
  }
  return values;
}

void scale_by_factors(const Params& params, std::vector<ResizedAxis>& axes) {
  const std::vector<double> scales =
      reals_for(params, "scales", axes.size(), "one for each of 'axes', by default all");
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const double extent = scales[i] * static_cast<double>(axes[i].input);
    if (scales[i] <= 0 || (scales[i] != 1 && extent > max_extent)) {
      throw bad_input("parameter 'scales' has {}; wanted more than 0, and an extent of at most {}", scales[i],
                      max_extent);
    }
    axes[i].scale_numerator = scales[i];
    // ONNX's scales are f32, in which 0.7 is a little less. The product's rounding makes up for that.
    const float rounded = static_cast<float>(scales[i]) * static_cast<float>(axes[i].input);
    const bool fits_f32 = axes[i].input < max_f32_extent && extent < max_f32_extent;
    axes[i].output = static_cast<std::int64_t>(fits_f32 ? rounded : extent);
  }
}

void scale_to_sizes(Params& params, std::vector<ResizedAxis>& axes) {
  const Shape sizes =
      params.integers("sizes", axes.size(), "one for each of 'axes', by default all", {0, max_extent});
  for (std::size_t i = 0; i < axes.size(); ++i) {
    if (axes[i].input == 0 && sizes[i] > 0) {
      throw bad_input("parameter 'sizes' asks for {} on axis {}, which is empty; wanted 0", sizes[i],
                      axes[i].axis);
    }
    axes[i].output = sizes[i];
    axes[i].scale_numerator = static_cast<double>(sizes[i]);
    axes[i].scale_denominator = static_cast<double>(std::max<std::int64_t>(axes[i].input, 1));
  }
  const std::string policy = params.text("keep_aspect_ratio_policy");
  if (policy == "stretch" || axes.empty()) return;
  const auto [least, most] = std::ranges::minmax(
      axes, {}, [](const ResizedAxis& axis) { return axis.scale_numerator / axis.scale_denominator; });
  const ResizedAxis& leader = policy == "not_larger" ? least : most;
  for (ResizedAxis& axis : axes) {
    axis.scale_numerator = leader.scale_numerator;
    axis.scale_denominator = leader.scale_denominator;
    const double extent = static_cast<double>(axis.input) * axis.scale_numerator / axis.scale_denominator;
    if (extent > max_extent)
      throw bad_input("keeping the aspect ratio gives an extent of {}; wanted at most {}", extent,
                      max_extent);
    axis.output = std::llround(extent);
  }
}

bool has_scales(const Params& params) {
  return params.has("scales") && !params.reals("scales").empty();
}

std::vector<ResizedAxis> resized_axes(Params& params, const TensorInfo& input) {
  params.default_to("axes", first_axes(input.shape.size()));
  std::vector<ResizedAxis> axes;
  for (const std::size_t axis : resolve_axes("axes", params.integers("axes"), input))
    axes.push_back({axis, input.shape[axis]});
  const bool by_factors = has_scales(params);
  if (by_factors == params.has("sizes")) {
    throw bad_input("{} of 'scales' and 'sizes' is given; wanted exactly one",
                    by_factors ? "each" : "neither");
  }
  by_factors ? scale_by_factors(params, axes) : scale_to_sizes(params, axes);
  if (params.text("coordinate_transformation_mode") == "tf_crop_and_resize") {
    if (!params.has("roi")) throw bad_input("parameter 'roi' is missing; tf_crop_and_resize needs it");
    const std::vector<double> roi =
        reals_for(params, "roi", 2 * axes.size(), "the starts of the axes, then their ends");
    for (std::size_t i = 0; i < axes.size(); ++i) {
      axes[i].roi_start = roi[i];
      axes[i].roi_end = roi[axes.size() + i];
    }
  } else if (std::ranges::equal(axes, axes, {}, &ResizedAxis::input, &ResizedAxis::output)) {
    // ONNX Runtime and PyTorch copy, even where a scale is not quite 1.
    return {};
  }
  std::erase_if(axes, [](const ResizedAxis& axis) {
    return axis.scale_numerator == axis.scale_denominator && axis.roi_start == 0 && axis.roi_end == 1;
  });
  std::ranges::sort(axes, {}, &ResizedAxis::axis);
  return axes;
}

void define_resize(Params& params, Operation& operation) {
  const TensorInfo& input = operation.inputs[0];
  reference::Resizing resizing{resized_axes(params, input),
                               params.text("mode"),
                               params.text("coordinate_transformation_mode"),
                               params.text("nearest_mode"),
                               params.finite_real("cubic_coeff_a"),
                               params.flag("antialias"),
                               params.flag("exclude_outside"),
                               params.element("extrapolation_value", input.dtype)};
  const bool interpolates = resizing.mode != "nearest";
  const bool is_i32 = input.dtype == DType::i32;
  if (interpolates && !is_float(input.dtype) && !is_i32 &&
      (size_of(input.dtype) > 2 || input.dtype == DType::boolean)) {
    throw bad_input(
        "the input is {}; mode {} wants floats, i32, or integers of 8 or 16 bits (`cast` converts)",
        name_of(input.dtype), resizing.mode);
  }
  resizing.truncates = params.has("truncate") ? params.flag("truncate") : is_i32 && !resizing.antialias;
  resizing.f32_coordinates = !interpolates && (has_scales(params) || params.flag("f32_coordinates")) &&
                             std::ranges::all_of(resizing.axes, [](const ResizedAxis& axis) {
                               return std::max(axis.input, axis.output) < max_f32_extent;
                             });
  if (resizing.antialias && !interpolates)
    throw bad_input("parameter 'antialias' is 1; wanted mode linear or cubic with it");

  TensorInfo output = input;
  std::int64_t taps = 1;
  for (const ResizedAxis& axis : resizing.axes) {
    output.shape[axis.axis] = axis.output;
    taps = saturating_product(taps, most_resize_taps(resizing, axis));
  }
  set_output(operation, 0, output);
  count_bytes(operation, std::min(input.bytes(), saturating_product(output.bytes(), taps)));
  if (interpolates) {
    operation.sum_length = std::max<std::int64_t>(taps, 2);
    operation.flops = saturating_product(2 * output.elements(), taps);
    operation.error.rounds_floats_to_integers = true;
    // It has more digits than the f32 that it is computed in.
    operation.error.near_ties = is_i32;
  }
  operation.lower = [=] {
    if (resizing.axes.empty() || output.elements() == 0) {
      return Lowering{{step_on(strided_copy(input, {input.elements()}, {1}), 1, 1)}};
    }
    ResizeProblem problem{
        input, {}, interpolates, resizing.outside, resizing.truncates, resizing.mode == "cubic"};
    for (const ResizedAxis& axis : resizing.axes) problem.axes.push_back(resize_taps(resizing, axis));
    return Lowering{{step_on(problem, 1, 1)}};
  };
  operation.reference = [=](std::span<const Tensor> inputs, int, Range range) {
    return reference::resize(inputs[0], resizing, range);
  };
}

}  // namespace

std::vector<OperatorSchema> resize_operators() {
  return {
      {.name = "resize",
       .group = "Sampling",
       .summary = "Nearest, linear or cubic resampling of any axes",
       .inputs = {{"x", "The data; linear and cubic take floats, i32 and integers of up to 16 bits"}},
       .outputs = {{"y", "Of the same type; integers are rounded, and saturate"}},
       .params =
           {ParamSchema{"sizes", ParamKind::integers, "", "The output's extent on each of `axes`"}.from_input(
                3),
            ParamSchema{"scales", ParamKind::reals, "", "In place of `sizes`: a factor for each of `axes`"}
                .from_input(2),
            {"axes", ParamKind::integers, "",
             "The axes that `sizes`, `scales` and `roi` speak of; by default all"},
            {"mode", ParamKind::choice, "nearest", "The filter", false, {"nearest", "linear", "cubic"}},
            {"coordinate_transformation_mode",
             ParamKind::choice,
             "half_pixel",
             "How an output position maps to the input",
             false,
             {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric",
              "tf_crop_and_resize", "tf_half_pixel_for_nn"},
             "PyTorch's `nearest` is asymmetric with nearest_mode floor"},
            {"nearest_mode",
             ParamKind::choice,
             "round_prefer_floor",
             "How nearest rounds; ceil_if_shrinking is floor along an axis that grows",
             false,
             {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil", "ceil_if_shrinking"}},
            {"f32_coordinates", ParamKind::flag, "0",
             "Whether nearest works in f32 with `sizes` too, as it does with `scales` and in a model"},
            {"truncate", ParamKind::flag, "",
             "Whether integers are rounded towards zero, not to even; by default i32 is, unless antialiased"},
            {"antialias", ParamKind::flag, "0", "Whether the filter widens as an axis shrinks"},
            {.name = "cubic_coeff_a",
             .kind = ParamKind::real,
             .default_value = "-0.75",
             .help = "The cubic filter's coefficient",
             .pytorch_note = "with antialias, PyTorch uses -0.5 and exclude_outside"},
            {"exclude_outside", ParamKind::flag, "0",
             "Whether taps beyond the input are left out, not moved to its edge"},
            {"keep_aspect_ratio_policy",
             ParamKind::choice,
             "stretch",
             "Whether `sizes` is exact, or a bound for one common scale",
             false,
             {"stretch", "not_larger", "not_smaller"}},
            ParamSchema{"roi", ParamKind::reals, "",
                        "For tf_crop_and_resize: the start on each axis, then the ends, from 0 to 1"}
                .from_input(1),
            {"extrapolation_value", ParamKind::element, "0",
             "For tf_crop_and_resize: the result outside the input"}},
       .types = every_type(),
       .example = {{"rand:{T}:1x2x4x6"}, {"scales=1,1,2,2"}},
       .define = define_resize}};
}

}  // namespace tensorop

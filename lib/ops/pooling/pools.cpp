#include <algorithm>

#include "families/reduce/problem.hpp"
#include "families/window/problem.hpp"
#include "ops/common.hpp"
#include "ops/operators.hpp"
#include "ops/params.hpp"
#include "ops/window_geometry.hpp"
#include "reference/pool.hpp"
#include "tensor/error.hpp"

namespace tensorop {
namespace {

using ReducerKind = Reducer::Kind;

constexpr std::size_t most_pooled_axes = 3;

bool channels_last(const Params& params) {
  return params.text("layout") == "nhwc";
}

/// The `count` extents that a pool slides over.
Shape pooled_extents(const Params& params, const TensorInfo& input, std::size_t count) {
  const auto end = input.shape.end() - (channels_last(params) ? 1 : 0);
  return {end - static_cast<std::ptrdiff_t>(count), end};
}

Shape pool_kernel(Params& params, const TensorInfo& input) {
  const Bounds bounds{1, max_span};
  if (params.is_one_number("kernel_shape")) {
    if (input.rank() < 4 || input.rank() > 5) {
      throw bad_input(
          "parameter 'kernel_shape' is one number, which needs an input of rank 4 or 5; for {} wanted a "
          "list with an entry for each pooled axis, such as [2] or [2,2]",
          describe(input));
    }
    return params.integers("kernel_shape", input.shape.size() - 2, "", bounds);
  }
  Shape kernel = params.integers("kernel_shape", bounds);
  if (kernel.empty() || kernel.size() > most_pooled_axes) {
    throw bad_input("parameter 'kernel_shape' has {} entries; wanted 1 to {}", kernel.size(),
                    most_pooled_axes);
  }
  const std::size_t rank_needed = kernel.size() + (channels_last(params) ? 1 : 0);
  if (input.shape.size() < rank_needed) {
    throw bad_input("the input is {}; wanted at least {} axes for a 'kernel_shape' of {} in layout {}",
                    describe(input), rank_needed, kernel.size(), params.text("layout"));
  }
  return kernel;
}

void set_reference(Operation& operation, const WindowProblem& pool) {
  reference::Windows windows{.channels = pool.channels};
  for (const WindowAxis& axis : pool.axes) {
    windows.axes.push_back(
        {axis.input, axis.output, axis.kernel, axis.stride, axis.dilation, axis.pad_before, axis.pad_after});
  }
  operation.reference = [pool, windows](std::span<const Tensor> inputs, int output,
                                        Range range) -> reference::Answer {
    const Tensor& input = inputs[0];
    switch (pool.reducer.kind) {
      case ReducerKind::max:
        return reference::max_pool(input, windows, range);
      case ReducerKind::max_with_index:
        return output == 0 ? reference::max_pool_at_indices(input, windows, range)
                           : reference::max_pool_indices(input, windows, pool.column_major_indices, range);
      case ReducerKind::mean:
        return reference::average_pool(input, windows, pool.count_padding, range);
      case ReducerKind::root_mean_square:
        return reference::root_mean_square_pool(input, windows, pool.count_padding, range);
      default:
        return reference::lp_pool(input, windows, pool.reducer.p, range);
    }
  };
}

/// Sets all of the operation but its lowering, and returns the pool as a problem.
WindowProblem define_windows(ReducerKind kind, const std::vector<WindowAxis>& axes, bool count_padding,
                             const Params& params, Operation& operation) {
  const TensorInfo& input = operation.inputs[0];
  const bool with_indices = operation.outputs.size() == 2;
  const std::size_t leading = input.shape.size() - axes.size() - (channels_last(params) ? 1 : 0);
  WindowProblem pool{.dtype = input.dtype,
                     .reducer = {with_indices ? ReducerKind::max_with_index : kind},
                     .planes = product(std::span(input.shape).first(leading)),
                     .axes = axes,
                     .channels = channels_last(params) ? input.shape.back() : 1,
                     .count_padding = count_padding,
                     .column_major_indices = with_indices && params.flag("storage_order")};
  if (kind == ReducerKind::lp_norm) pool.reducer.p = static_cast<double>(params.integer("p", {1, INT32_MAX}));

  Shape shape = input.shape;
  for (std::size_t i = 0; i < axes.size(); ++i) shape[leading + i] = axes[i].output;
  set_output(operation, 0, {input.dtype, shape});
  if (with_indices) set_output(operation, 1, {DType::i64, shape});

  std::int64_t elements_read = pool.planes * pool.channels;
  std::int64_t taps = 1;
  for (const WindowAxis& axis : axes) {
    elements_read *= positions_read(axis);
    taps *= std::min(axis.kernel, (axis.input + axis.dilation - 1) / axis.dilation);
  }
  count_bytes(operation, elements_read * size_of(input.dtype));
  const bool raises_to_a_power = kind == ReducerKind::lp_norm || kind == ReducerKind::root_mean_square;
  operation.flops = saturating_product(product(shape), taps * (raises_to_a_power ? 2 : 1));
  operation.sum_length = kind == ReducerKind::max ? 0 : taps;
  set_reference(operation, pool);
  return pool;
}

void define_pool(ReducerKind kind, Params& params, Operation& operation) {
  const Shape kernel = pool_kernel(params, operation.inputs[0]);
  const Shape extents = pooled_extents(params, operation.inputs[0], kernel.size());
  const std::vector<WindowAxis> axes =
      place_windows(params, extents, kernel, params.flag("ceil_mode"), params.flag("allow_small_input"));
  const bool is_empty = std::ranges::count(axes, 0, &WindowAxis::output) > 0;
  for (std::size_t i = 0; i < axes.size() && !is_empty; ++i) require_input_in_every_window(axes[i], i);
  const bool averages = kind == ReducerKind::mean || kind == ReducerKind::root_mean_square;
  const bool count_padding = averages && params.flag("count_include_pad");
  lower_to(operation, define_windows(kind, axes, count_padding, params, operation));
}

void define_global_pool(ReducerKind kind, Params& params, Operation& operation) {
  const TensorInfo& input = operation.inputs[0];
  if (input.rank() < 3) {
    throw bad_input("the input is {}; wanted at least 3 axes: batch, channels and those to pool",
                    describe(input));
  }
  const Shape extents = pooled_extents(params, input, input.shape.size() - 2);
  if (product(extents) == 0) {
    throw bad_input("the input is {}, whose pooled axes are empty; wanted at least one element in them",
                    describe(input));
  }
  std::vector<WindowAxis> axes;
  for (const std::int64_t extent : extents) axes.push_back({.input = extent, .kernel = extent});
  WindowProblem pool = define_windows(kind, axes, false, params, operation);

  std::erase_if(pool.axes, [](const WindowAxis& axis) { return axis.input == 1; });
  if (!pool.column_major_indices || pool.axes.size() <= 1) {
    lower_to(operation,
             ReduceProblem{pool.dtype, pool.reducer, pool.planes, product(extents), pool.channels});
  } else if (pool.axes.size() <= most_pooled_axes) {
    // A reduction knows only flat positions.
    lower_to(operation, pool);
  } else {
    operation.lower = []() -> Lowering {
      throw unsupported("global_max_pool: storage_order=1 over more than {} axes runs only on ref",
                        most_pooled_axes);
    };
  }
}

ParamSchema layout_param() {
  return {.name = "layout",
          .kind = ParamKind::choice,
          .default_value = "nchw",
          .help = "nchw pools the last axes; nhwc those before the last",
          .choices = {"nchw", "nhwc"}};
}

/// What the sliding and the global form of a pool share.
OperatorSchema pool_schema(ReducerKind kind, std::string name, std::string summary) {
  OperatorSchema schema{.name = std::move(name),
                        .group = "Pooling",
                        .summary = std::move(summary),
                        .inputs = {{"x", "The data"}},
                        .outputs = {{"y", "One element for each window"}},
                        .types = kind == ReducerKind::max ? numeric_types() : float_types(),
                        .example = {.inputs = {"rand:{T}:1x3x8x8"}}};
  if (kind == ReducerKind::mean) schema.types.insert(schema.types.end(), {DType::i8, DType::u8});
  if (kind == ReducerKind::max) {
    schema.outputs.push_back(
        {"indices", "i64: the flat index in x of the first maximum, or of the first NaN", true});
    schema.params.push_back({.name = "storage_order",
                             .kind = ParamKind::flag,
                             .default_value = "0",
                             .help = "Whether indices run over the pooled axes in column-major order",
                             .pytorch_note = "PyTorch's indices count from the start of each plane"});
  }
  if (kind == ReducerKind::lp_norm) {
    schema.params.push_back({.name = "p",
                             .kind = ParamKind::integer,
                             .default_value = "2",
                             .help = "The norm's power, 1 or more",
                             .pytorch_note = "PyTorch does not take absolute values, which shows for odd p"});
  }
  schema.params.push_back(layout_param());
  return schema;
}

OperatorSchema sliding_pool(ReducerKind kind, std::string name, std::string summary) {
  OperatorSchema schema = pool_schema(kind, std::move(name), std::move(summary));
  std::vector<ParamSchema> params = window_params();
  params.insert(params.begin(),
                {.name = "kernel_shape",
                 .kind = ParamKind::integers,
                 .help = "The window's taps on each of 1 to 3 axes; at rank 4 or 5 one number stands for all",
                 .required = true});
  params.push_back({.name = "ceil_mode",
                    .kind = ParamKind::flag,
                    .default_value = "0",
                    .help = "Whether to keep a last window that overhangs, unless it starts past the input"});
  params.push_back({"allow_small_input", ParamKind::flag, "0",
                    "Whether an axis shorter than the window has one output, or none if it lacks a whole "
                    "stride, as in a model"});
  if (kind == ReducerKind::mean || kind == ReducerKind::root_mean_square) {
    params.push_back({.name = "count_include_pad",
                      .kind = ParamKind::flag,
                      .default_value = "0",
                      .help = "Whether the divisor counts padding; it never counts ceil mode's overhang",
                      .pytorch_note = "PyTorch's default is true"});
  }
  schema.params.insert(schema.params.begin(), params.begin(), params.end());
  schema.example.params = {"kernel_shape=3,3", "strides=2", "pads=1"};
  schema.define = std::bind_front(define_pool, kind);
  return schema;
}

OperatorSchema global_pool(ReducerKind kind, std::string name, std::string summary) {
  OperatorSchema schema = pool_schema(kind, std::move(name), std::move(summary));
  schema.outputs[0].help = "As x, with an extent of 1 on each pooled axis";
  schema.params.back().help = "nchw pools every axis after the second; nhwc all but the first and the last";
  schema.define = std::bind_front(define_global_pool, kind);
  return schema;
}

}  // namespace

std::vector<OperatorSchema> pool_operators() {
  return {
      sliding_pool(ReducerKind::max, "max_pool", "The maximum of each window"),
      sliding_pool(ReducerKind::mean, "average_pool", "The mean of each window"),
      sliding_pool(ReducerKind::lp_norm, "lp_pool", "The Lp norm of each window"),
      sliding_pool(ReducerKind::root_mean_square, "l2_pool", "The root mean square of each window"),
      global_pool(ReducerKind::max, "global_max_pool", "The maximum of each plane"),
      global_pool(ReducerKind::mean, "global_average_pool", "The mean of each plane"),
      global_pool(ReducerKind::lp_norm, "global_lp_pool", "The Lp norm of each plane"),
  };
}

}  // namespace tensorop

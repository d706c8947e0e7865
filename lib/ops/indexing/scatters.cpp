#include "reference/scatters.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "families/scatter/problem.hpp"
#include "ops/index_kernels.hpp"
#include "ops/operators.hpp"

namespace tensorop {
namespace {

// In the order of ScatterProblem::Reduction.
std::vector<std::string> scatter_reductions() {
  return {"none", "add", "mul", "max", "min"};
}

// Sets all that the two scatters share, and returns a problem that lacks its extents.
ScatterProblem start_scattering(const Params& params, Operation& operation, std::int64_t most_repeats) {
  const TensorInfo& data = operation.inputs[0];
  require_among("input 'updates'", operation.inputs[2].dtype, {data.dtype});
  set_output(operation, 0, data);
  count_bytes(operation, data.bytes() + operation.inputs[1].bytes() + operation.inputs[2].bytes());
  using enum ScatterProblem::Reduction;
  const std::vector<std::string> names = scatter_reductions();
  auto reduction = static_cast<ScatterProblem::Reduction>(std::ranges::find(names, params.text("reduction")) -
                                                          names.begin());
  if (reduction == add || reduction == multiply) {
    operation.flops = operation.inputs[2].elements();
    // The order is defined, so only a flushed subnormal can differ from the reference.
    if (is_float(data.dtype)) operation.sum_length = std::min<std::int64_t>(most_repeats + 1, 16);
    if (data.dtype == DType::boolean) reduction = reduction == add ? maximum : minimum;
  }
  return {.dtype = reduction == replace ? piece_type(size_of(data.dtype)) : data.dtype,
          .reduction = reduction,
          .index_type = operation.inputs[1].dtype,
          .most_repeats = most_repeats};
}

void finish_scattering(Operation& operation, Lowering lowering, const ScatterProblem& problem,
                       ValueId places) {
  const TensorInfo& data = operation.inputs[0];
  lowering.steps.push_back({problem, {ValueId::input(0), places, ValueId::input(2)}, {ValueId::output(0)}});
  if (operation.inputs[2].elements() == 0)
    lowering = {{step_on(strided_copy(data, {data.elements()}, {1}), 1, 1)}};
  lower_to_steps(operation, std::move(lowering));
}

void define_scatter_nd(Params& params, Operation& operation) {
  const TensorInfo& data = operation.inputs[0];
  const TensorInfo& indices = index_input(operation, 1, "indices");
  const std::int64_t depth = indices.rank() == 0 ? 0 : indices.shape.back();
  if (depth < 1 || depth > data.rank()) {
    throw bad_input("the indices are {}; wanted a last axis of 1 to {}, the data's rank", describe(indices),
                    data.rank());
  }
  Shape wanted(indices.shape.begin(), indices.shape.end() - 1);
  wanted.insert(wanted.end(), data.shape.begin() + depth, data.shape.end());
  if (operation.inputs[2].shape != wanted) {
    throw bad_input("the updates are {}; wanted {}: a slice of the data for each tuple of indices",
                    describe(operation.inputs[2]), format_shape(wanted));
  }
  for (std::int64_t i = 0; i < depth; ++i) require_on_axis(operation, i, i, depth);

  ScatterProblem problem = start_scattering(params, operation, indices.elements() / depth);
  const AxisSplit split = split_at(data.shape, 0, depth);
  Lowering lowering;
  const auto [places, type] =
      add_tuple_places(lowering, indices, {data.shape.begin(), data.shape.begin() + depth});
  problem.index_type = type;
  problem.extent = split.length;
  problem.updates = problem.most_repeats;
  problem.width = split.inner;
  finish_scattering(operation, lowering, problem, places);
  operation.reference = [reduction = params.text("reduction")](std::span<const Tensor> inputs, int,
                                                               Range range) {
    return reference::scatter_nd(inputs[0], inputs[1], inputs[2], reduction, range);
  };
}

void define_scatter_elements(Params& params, Operation& operation) {
  const TensorInfo& data = operation.inputs[0];
  const TensorInfo& indices = index_input(operation, 1, "indices");
  const std::size_t axis = resolve_axis(params, "axis", data);
  bool fits = indices.rank() == data.rank() && operation.inputs[2].shape == indices.shape;
  for (std::size_t i = 0; fits && i < data.shape.size(); ++i)
    fits = i == axis || indices.shape[i] <= data.shape[i];
  if (!fits) {
    throw bad_input(
        "the indices are {}, the updates {} and the data {}; wanted the first two of one shape, with as many "
        "axes as the data and none longer but axis {}",
        describe(indices), describe(operation.inputs[2]), describe(data), axis);
  }
  require_on_axis(operation, axis);

  // The first axes, as far as the shapes agree, are lines that are scattered apart.
  std::size_t shared = 0;
  while (shared < axis && indices.shape[shared] == data.shape[shared]) ++shared;
  ScatterProblem problem = start_scattering(params, operation, indices.shape[axis]);
  problem.lines = split_at(data.shape, 0, shared).length;
  problem.extent = split_at(data.shape, 0, shared).inner;
  problem.updates = split_at(indices.shape, 0, shared).inner;
  Lowering lowering;
  ValueId places = ValueId::input(1);
  if (problem.extent != data.shape[axis]) {
    Shape strides = dense_strides(data.shape);
    const std::int64_t indexed_stride = std::exchange(strides[axis], 0);
    std::fill_n(strides.begin(), shared, 0);
    problem.index_type = DType::i32;
    places =
        add_generated(lowering,
                      {.kernel = "element_places",
                       .output = {DType::i32, indices.shape},
                       .inputs = {{"indices", indices, true}},
                       .constants = {{"RANK", data.rank()}},
                       .numbers = {{"indexed_extent", data.shape[axis]}, {"indexed_stride", indexed_stride}},
                       .extent_lists = {{"extent", indices.shape}},
                       .number_lists = {{"stride", strides}},
                       .reach = problem.extent},
                      {places});
  }
  finish_scattering(operation, lowering, problem, places);
  operation.reference = [axis, reduction = params.text("reduction")](std::span<const Tensor> inputs, int,
                                                                     Range range) {
    return reference::scatter_elements(inputs[0], inputs[1], inputs[2], axis, reduction, range);
  };
}

// What a pool with these parameters would have started from.
Shape unpooled_shape(Params& params, const TensorInfo& input) {
  if (input.rank() < 3)
    throw bad_input("the input is {}; wanted a batch, channels and spatial axes", describe(input));
  const std::size_t rank = input.rank() - 2;
  constexpr std::string_view each = "one for each spatial axis";
  const Shape kernel = params.integers("kernel_shape", rank, each, {1, max_span});
  const Shape strides = params.integers("strides", rank, each, {1, max_span});
  const Shape pads = params.integers("pads", 2 * rank, "the start of each spatial axis, then the end of each",
                                     {0, max_span});
  Shape shape = input.shape;
  for (std::size_t i = 0; i < rank; ++i) {
    const std::int64_t whole =
        std::min(saturating_product(shape[2 + i], strides[i]), INT64_MAX / 2) - strides[i] + kernel[i];
    shape[2 + i] = whole - pads[i] - pads[rank + i];
    if (shape[2 + i] < 1) {
      throw bad_input("parameter 'pads' cuts {} and {} from spatial axis {}; wanted less than its extent, {}",
                      pads[i], pads[rank + i], i, whole);
    }
  }
  check_shape({input.dtype, shape}, "the output");
  return shape;
}

void define_max_unpool(Params& params, Operation& operation) {
  const TensorInfo& input = operation.inputs[0];
  const TensorInfo& indices = index_input(operation, 1, "indices");
  if (indices.shape != input.shape)
    throw bad_input("the indices are {}; wanted the input's shape, {}", describe(indices),
                    format_shape(input.shape));
  const TensorInfo unpooled{input.dtype, unpooled_shape(params, input)};
  const Shape shape = params.has("output_shape")
                          ? params.integers("output_shape", input.rank(), "one for each axis")
                          : unpooled.shape;
  if (!std::ranges::equal(shape, unpooled.shape, std::greater_equal())) {
    throw bad_input("parameter 'output_shape' is [{}]; wanted at least [{}]", fmt::join(shape, ","),
                    fmt::join(unpooled.shape, ","));
  }
  set_output(operation, 0, {input.dtype, shape});
  count_bytes(operation, input.bytes() + indices.bytes());
  require_within(operation, 1, "indices", {ValidValues::Kind::within, 0, unpooled.elements() - 1},
                 fmt::format("since they are flat in {}", format_shape(unpooled.shape)));

  Lowering lowering;
  const ValueId target = shape == unpooled.shape ? ValueId::output(0) : lowering.add_temporary(unpooled);
  const ScatterProblem problem{.dtype = piece_type(size_of(input.dtype)),
                               .index_type = indices.dtype,
                               .extent = unpooled.elements(),
                               .updates = input.elements(),
                               .most_repeats = input.elements()};
  const ValueId zeros = add_filled(lowering, unpooled, 0);
  lowering.steps.push_back({problem, {zeros, ValueId::input(1), ValueId::input(0)}, {target}});
  if (shape != unpooled.shape) {
    CopyProblem padded = strided_copy(unpooled, unpooled.shape, dense_strides(unpooled.shape));
    for (std::size_t axis = 0; axis < shape.size(); ++axis) padded.axes[axis].extent = shape[axis];
    lowering.steps.push_back({padded, {target}, {ValueId::output(0)}});
  }
  if (input.elements() == 0) lowering = {{step_on(FillProblem{operation.outputs[0], 0}, 0, 1)}};
  lower_to_steps(operation, lowering);
  operation.whole_reference = [=](std::span<const Tensor> inputs) {
    return std::vector<reference::Answer>{reference::max_unpool(inputs[0], inputs[1], unpooled.shape, shape)};
  };
}

void define_tensor_scatter(Params& params, Operation& operation) {
  const TensorInfo& cache = operation.inputs[0];
  const TensorInfo& update = operation.inputs[1];
  const std::size_t axis = resolve_axis(params, "axis", cache);
  if (axis == 0)
    throw bad_input("parameter 'axis' names the batch of {}; wanted a later axis", describe(cache));
  TensorInfo widened = update;
  if (update.rank() == cache.rank()) widened.shape[axis] = std::max(update.shape[axis], cache.shape[axis]);
  if (widened != cache) {
    throw bad_input(
        "the update is {} and the cache {}; wanted one type and shape, but for an axis {} that is no longer",
        describe(update), describe(cache), axis);
  }
  set_output(operation, 0, cache);
  count_bytes(operation, cache.bytes());

  const AxisSplit split = split_at(cache.shape, axis, axis + 1);
  const DType piece = piece_type(split.inner * size_of(cache.dtype));
  GenerateProblem problem{
      .kernel = "tensor_scatter",
      .output = in_pieces(cache, piece),
      .inputs = {{"cache", in_pieces(cache, piece), true}, {"update", in_pieces(update, piece)}},
      .extents = {{"lines", split_at(cache.shape, 1, axis).length},
                  {"capacity", split.length},
                  {"inner", split.inner * size_of(cache.dtype) / size_of(piece)}},
      .numbers = {{"length", update.shape[axis]}}};
  if (operation.has_input(2)) {
    const TensorInfo& starts = index_input(operation, 2, "write_indices");
    if (starts.shape != Shape{cache.shape[0]})
      throw bad_input("input 'write_indices' is {}; wanted one for each of the {} batches", describe(starts),
                      cache.shape[0]);
    const bool linear = params.text("mode") == "linear";
    require_within(operation, 2, "write_indices",
                   {ValidValues::Kind::within, linear ? 0 : INT32_MIN,
                    linear ? split.length - update.shape[axis] : INT32_MAX},
                   linear ? fmt::format("so that {} positions fit in {}", update.shape[axis], split.length)
                          : "the range of i32");
    problem.inputs.push_back({"starts", starts});
  }
  lower_to(operation, problem);
  operation.reference = [axis](std::span<const Tensor> inputs, int, Range range) {
    return reference::tensor_scatter(inputs[0], inputs[1], inputs.size() > 2 ? &inputs[2] : nullptr, axis,
                                     range);
  };
}

}  // namespace

std::vector<OperatorSchema> scatter_operators() {
  const ParamSchema reduction{"reduction", ParamKind::choice,
                              "none",      "How an update meets what is there; with none, the last stays",
                              false,       scatter_reductions()};
  const TensorSchema data{"data", "What is copied, and then updated"};
  const TensorSchema updated{"y", "Of the data's type and shape"};
  const std::vector<OperatorSchema> all{
      {.name = "scatter_nd",
       .summary = "Updates the slice that each tuple of indices names, in their order",
       .inputs = {data,
                  {"indices",
                   "i32 or i64, with a tuple along the last axis; a negative one counts from the end"},
                  {"updates", "A slice for each tuple"}},
       .outputs = {updated},
       .params = {reduction},
       .types = every_type(),
       .example = {{"rand:{T}:5x4", "rand:i64:3x1:0..4", "rand:{T}:3x4"}},
       .define = define_scatter_nd},
      {.name = "scatter_elements",
       .summary = "Updates one element for each index, in their order, as torch.scatter does",
       .inputs = {data,
                  {"indices", "i32 or i64; a negative one counts from the end"},
                  {"updates", "Of the indices' shape"}},
       .outputs = {updated},
       .params = {{"axis", ParamKind::integer, "0", "The axis that the indices are on"}, reduction},
       .types = every_type(),
       .example = {{"rand:{T}:5x4", "rand:i64:3x4:0..4", "rand:{T}:3x4"}},
       .define = define_scatter_elements},
      {.name = "max_unpool",
       .summary = "Puts maxima back where max_pool found them, among zeros",
       .inputs = {{"x", "[N, C, spatial axes...]"},
                  {"indices", "i32 or i64, of x's shape: flat in the whole unpooled tensor"}},
       .outputs = {{"y", "Each spatial axis is (extent - 1) * stride + kernel - pads"}},
       .params = {{"kernel_shape", ParamKind::integers, "",
                   "The pool's window; one number stands for all axes", true},
                  {"strides",
                   ParamKind::integers,
                   "1",
                   "The pool's strides",
                   false,
                   {},
                   "PyTorch's default is the kernel's size"},
                  {"pads", ParamKind::integers, "0", "The pool's padding"},
                  input_param(2, {"output_shape",
                                  ParamKind::integers,
                                  "",
                                  "All extents of a larger output, which has zeros added at each axis's end",
                                  false,
                                  {},
                                  "PyTorch's indices count within a plane of the larger output"})},
       .types = float_types(),
       .example = {{"rand:{T}:1x2x3x3", "rand:i64:1x2x3x3:0..71"}, {"kernel_shape=2", "strides=2"}},
       .define = define_max_unpool,
       .only_moves = true},
      {.name = "tensor_scatter",
       .summary = "Writes new keys or values into a cache, from a position for each batch",
       .inputs = {{"past_cache", "[batches, ...]"},
                  {"update", "The same, but no longer along the axis"},
                  {"write_indices", "i32 or i64 [batches]; by default zeros", true}},
       .outputs = {{"present_cache", "Of the cache's type and shape"}},
       .params = {{"axis", ParamKind::integer, "-2", "The axis of the sequence"},
                  {"mode",
                   ParamKind::choice,
                   "linear",
                   "Whether a write must fit, or goes on from the start",
                   false,
                   {"linear", "circular"}}},
       .types = every_type(),
       .example = {{"rand:{T}:2x3x6x4", "rand:{T}:2x3x2x4", "rand:i64:2:0..4"}},
       .define = define_tensor_scatter,
       .only_moves = true}};
  return in_group("Indexing", {all});
}

}  // namespace tensorop

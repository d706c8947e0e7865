// Operators that reorder, repeat, join or part their inputs' elements.

#include "reference/rearranging.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "families/copy/problem.hpp"
#include "ops/common.hpp"
#include "ops/operators.hpp"
#include "reference/movement.hpp"
#include "tensor/error.hpp"

namespace tensorop {
namespace {

CopyProblem permuted_copy(const TensorInfo& input, const Shape& view,
                          const std::vector<std::size_t>& permutation) {
  const Shape view_strides = dense_strides(view);
  Shape extents;
  Shape strides;
  for (const std::size_t axis : permutation) {
    extents.push_back(view[axis]);
    strides.push_back(view_strides[axis]);
  }
  return strided_copy(input, extents, strides);
}

void set_moved_output(Operation& operation, const Shape& shape) {
  set_output(operation, 0, {operation.inputs[0].dtype, shape});
  count_bytes(operation, operation.inputs[0].bytes());
}

void define_transpose(Params& params, Operation& operation) {
  const TensorInfo& input = operation.inputs[0];
  const Shape forwards = first_axes(input.shape.size());
  params.default_to("perm", {forwards.rbegin(), forwards.rend()});
  const auto permutation =
      resolve_axes("perm", params.integers("perm", forwards.size(), "one for each axis"), input);
  Shape shape;
  for (const std::size_t axis : permutation) shape.push_back(input.shape[axis]);
  set_moved_output(operation, shape);
  lower_to(operation, permuted_copy(input, input.shape, permutation));
  operation.reference = [=](std::span<const Tensor> inputs, int, Range range) {
    return reference::transpose(inputs[0], permutation, range);
  };
}

void define_concat(Params& params, Operation& operation) {
  require_one_type(operation.inputs);
  const TensorInfo& first = operation.inputs[0];
  const std::size_t axis = resolve_axis(params, "axis", first);
  TensorInfo output = first;
  output.shape[axis] = 0;
  for (const TensorInfo& input : operation.inputs) {
    Shape others = input.shape;
    if (input.rank() == first.rank()) others[axis] = first.shape[axis];
    if (others != first.shape) {
      throw bad_input("input {} is {} and the first {}; wanted the same extents on all axes but {}",
                      &input - &first + 1, describe(input), describe(first), axis);
    }
    output.shape[axis] += input.shape[axis];
    set_output(operation, 0, output);
  }
  count_bytes(operation, output.bytes());

  const AxisSplit split = split_at(output.shape, axis, axis + 1);
  JoinProblem join{size_of(first.dtype), split.outer};
  std::vector<ValueId> reads;
  for (int input = 0; input < std::ssize(operation.inputs); ++input) {
    if (operation.inputs[input].elements() == 0) continue;
    join.widths.push_back(operation.inputs[input].shape[axis] * split.inner);
    reads.push_back(ValueId::input(input));
  }
  operation.lower = [=] { return Lowering{{{join, reads, {ValueId::output(0)}}}}; };
  operation.reference = [=](std::span<const Tensor> inputs, int, Range range) {
    return reference::concat(inputs, axis, output.shape, range);
  };
}

Shape split_sizes(Params& params, std::int64_t extent, std::int64_t named) {
  constexpr std::int64_t most_outputs = 1 << 16;
  if (params.has("split")) {
    if (params.has("num_outputs"))
      throw bad_input("both 'split' and 'num_outputs' are given; wanted one of them");
    Shape sizes = params.integers("split", {0, extent});
    std::int64_t left = extent;
    for (const std::int64_t size : sizes) left = std::max<std::int64_t>(left - size, -1);
    if (left != 0 || sizes.empty()) {
      throw bad_input("parameter 'split' is [{}]; wanted sizes that add up to the axis, {}",
                      fmt::join(sizes, ","), extent);
    }
    return sizes;
  }
  const std::int64_t count =
      params.has("num_outputs") ? params.integer("num_outputs", {1, most_outputs}) : named;
  const std::int64_t size = (extent + count - 1) / count;
  if (size * (count - 1) > extent) {
    throw bad_input(
        "an axis of {} cannot be cut into {} parts of which only the last is smaller; give 'split'", extent,
        count);
  }
  Shape sizes(count, size);
  sizes.back() = extent - size * (count - 1);
  return sizes;
}

void define_split(Params& params, Operation& operation) {
  const TensorInfo& input = operation.inputs[0];
  const std::size_t axis = resolve_axis(params, "axis", input);
  const Shape sizes = split_sizes(params, input.shape[axis], std::ssize(operation.outputs));
  if (operation.outputs.size() > sizes.size()) {
    throw bad_input("the parameters give {} parts; {} outputs were named", sizes.size(),
                    operation.outputs.size());
  }
  operation.outputs.assign(sizes.size(), input);
  const Shape strides = dense_strides(input.shape);
  Lowering lowering;
  Shape starts{0};
  for (int output = 0; output < std::ssize(sizes); ++output) {
    operation.outputs[output].shape[axis] = sizes[output];
    CopyProblem part = strided_copy(input, operation.outputs[output].shape, strides);
    part.source_offset = starts.back() * strides[axis];
    lowering.steps.push_back({part, {ValueId::input(0)}, {ValueId::output(output)}});
    starts.push_back(starts.back() + sizes[output]);
  }
  operation.bytes = 2 * input.bytes();
  operation.lower = [lowering] { return lowering; };
  operation.reference = [=](std::span<const Tensor> inputs, int output, Range range) {
    std::vector<reference::SliceAxis> axes;
    for (const std::int64_t extent : inputs[0].shape()) axes.push_back({0, 1, extent});
    axes[axis] = {starts[output], 1, sizes[output]};
    return reference::slice(inputs[0], axes, range);
  };
}

// Each axis of the output is one that repeats and one of the input, which stands at its end.
void define_repeat(const Shape& shape, Operation& operation) {
  const TensorInfo& input = operation.inputs[0];
  set_moved_output(operation, shape);
  Shape own = input.shape;
  own.insert(own.begin(), shape.size() - own.size(), 1);
  const Shape own_strides = dense_strides(own);
  Shape extents;
  Shape strides;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    extents.insert(extents.end(), {shape[axis] / std::max<std::int64_t>(own[axis], 1), own[axis]});
    strides.insert(strides.end(), {0, own_strides[axis]});
  }
  lower_to(operation, strided_copy(input, extents, strides));
  operation.reference = [=](std::span<const Tensor> inputs, int, Range range) {
    return reference::repeat(inputs[0], shape, range);
  };
}

void define_tile(Params& params, Operation& operation) {
  Shape shape = operation.inputs[0].shape;
  const Shape repeats = params.integers("repeats", shape.size(), "one for each axis", {.least = 0});
  std::ranges::transform(shape, repeats, shape.begin(), saturating_product);
  define_repeat(shape, operation);
}

void define_expand(Params& params, Operation& operation) {
  const TensorInfo& input = operation.inputs[0];
  define_repeat(
      broadcast_shape(std::vector<TensorInfo>{input, {input.dtype, params.integers("shape", {.least = 0})}}),
      operation);
}

void define_blocks(bool to_space, Params& params, Operation& operation) {
  const TensorInfo& input = operation.inputs[0];
  const std::int64_t block = params.integer("blocksize", {1, 1 << 20});
  const bool crd = params.text("mode") == "CRD";
  if (input.rank() != 4) throw bad_input("the input is {}; wanted N x C x H x W", describe(input));
  const auto [n, c, h, w] = std::array{input.shape[0], input.shape[1], input.shape[2], input.shape[3]};
  if (to_space ? c % (block * block) != 0 : h % block != 0 || w % block != 0) {
    throw bad_input("parameter 'blocksize' is {}, for an input of {}; wanted one {}", block, describe(input),
                    to_space ? "whose square divides the channels" : "that divides the height and the width");
  }
  const std::int64_t fewer = c / (block * block);
  const Shape shape = to_space ? Shape{n, fewer, saturating_product(h, block), saturating_product(w, block)}
                               : Shape{n, saturating_product(c, block * block), h / block, w / block};
  set_moved_output(operation, shape);
  using Order = std::vector<std::size_t>;
  if (to_space) {
    lower_to(operation, crd ? permuted_copy(input, {n, fewer, block, block, h, w}, {0, 1, 4, 2, 5, 3})
                            : permuted_copy(input, {n, block, block, fewer, h, w}, {0, 3, 4, 1, 5, 2}));
  } else {
    lower_to(operation, permuted_copy(input, {n, c, h / block, block, w / block, block},
                                      crd ? Order{0, 1, 3, 5, 2, 4} : Order{0, 3, 5, 1, 2, 4}));
  }
  operation.reference = [=](std::span<const Tensor> inputs, int, Range range) {
    return (to_space ? reference::depth_to_space : reference::space_to_depth)(inputs[0], block, crd, shape,
                                                                              range);
  };
}

OperatorSchema movement(std::string name, std::string summary, std::vector<ParamSchema> params,
                        Example example, std::function<void(Params&, Operation&)> define) {
  return {std::move(name),
          "Movement",
          std::move(summary),
          {{"x", "The data"}},
          {{"y", "Of the same type"}},
          std::move(params),
          storable_types(),
          std::move(example),
          std::move(define)};
}

}  // namespace

std::vector<OperatorSchema> rearranging_operators() {
  OperatorSchema concat =
      movement("concat", "Joins tensors along an axis",
               {{"axis", ParamKind::integer, "", "The axis on which their extents may differ", true}},
               {{"rand:{T}:4x2", "rand:{T}:4x3"}, {"axis=1"}}, define_concat);
  concat.inputs = {{.name = "x", .help = "Tensors of one type and rank", .repeats = true}};
  OperatorSchema split =
      movement("split", "Cuts a tensor into parts along an axis",
               {{"axis", ParamKind::integer, "0", "The axis to cut"},
                ParamSchema{"split", ParamKind::integers, "", "The extent of each part"}.from_input(1),
                {"num_outputs", ParamKind::integer, "",
                 "How many equal parts, the last perhaps smaller; by default as many as are named"}},
               {{"rand:{T}:6x4"}, {"split=2,4"}}, define_split);
  split.outputs = {{.name = "y", .help = "The parts", .repeats = true}};
  const std::vector<ParamSchema> block_params{
      {"blocksize", ParamKind::integer, "", "The side of a block", true},
      {"mode",
       ParamKind::choice,
       "DCR",
       "Whether the place in the block (DCR) or the channel (CRD) varies slowest",
       false,
       {"DCR", "CRD"},
       "pixel_shuffle and pixel_unshuffle are CRD"}};
  return {
      movement("transpose", "Reorders the axes",
               {{"perm", ParamKind::integers, "",
                 "The input's axis for each of the output's; by default the reverse"}},
               {{"rand:{T}:2x3x4"}, {"perm=0,2,1"}}, define_transpose),
      concat,
      split,
      movement(
          "tile", "Repeats the whole tensor along each axis",
          {ParamSchema{"repeats", ParamKind::integers, "", "How often, for each axis", true}.from_input(1)},
          {{"rand:{T}:2x3"}, {"repeats=2,2"}}, define_tile),
      movement(
          "expand", "Broadcasts a tensor with a shape",
          {ParamSchema{"shape", ParamKind::integers, "", "An extent of 1 keeps the input's", true}.from_input(
              1)},
          {{"rand:{T}:3x1"}, {"shape=2,3,4"}}, define_expand),
      movement("depth_to_space", "Spreads channels of N x C x H x W over blocks of pixels", block_params,
               {{"rand:{T}:1x8x2x3"}, {"blocksize=2"}}, std::bind_front(define_blocks, true)),
      movement("space_to_depth", "Folds blocks of pixels of N x C x H x W into channels", block_params,
               {{"rand:{T}:1x2x4x6"}, {"blocksize=2"}}, std::bind_front(define_blocks, false)),
  };
}

}  // namespace tensorop

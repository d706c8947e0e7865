// Operators that change a tensor's shape and leave its elements in order.

#include <fmt/ranges.h>

#include <algorithm>

#include "ops/common.hpp"
#include "ops/operators.hpp"
#include "reference/movement.hpp"
#include "tensor/error.hpp"

namespace tensorop {
namespace {

Shape reshaped(Params& params, const TensorInfo& input) {
  const Shape wanted = params.integers("shape", {.least = -1});
  const auto refuse = [&](std::string_view why) {
    return bad_input("parameter 'shape' is [{}], for an input of {}; wanted {}", fmt::join(wanted, ","),
                     describe(input), why);
  };
  if (std::ranges::count(wanted, -1) > 1) throw refuse("at most one -1");
  Shape shape = wanted;
  std::int64_t known = 1;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 0 && !params.flag("allowzero")) {
      if (axis >= input.shape.size())
        throw refuse("a 0, which copies an extent, only on the input's axes (see 'allowzero')");
      shape[axis] = input.shape[axis];
    }
    if (shape[axis] != -1) known = saturating_product(known, shape[axis]);
  }
  const auto inferred = std::ranges::find(shape, -1);
  if (inferred != shape.end() && known == 0) throw refuse("no -1 beside an empty axis, which leaves it open");
  if (inferred == shape.end() ? known != input.elements() : input.elements() % known != 0) {
    throw refuse(fmt::format("a shape of {} elements", input.elements()));
  }
  if (inferred != shape.end()) *inferred = input.elements() / known;
  return shape;
}

Shape flattened(Params& params, const TensorInfo& input) {
  const std::int64_t axis = params.integer("axis", {-input.rank(), input.rank()});
  const AxisSplit split = split_at(input.shape, 0, axis < 0 ? axis + input.rank() : axis);
  return {split.length, split.inner};
}

Shape squeezed(Params& params, const TensorInfo& input) {
  const bool named = params.has("axes");
  const auto axes = resolve_axes("axes", named ? params.integers("axes") : Shape(), input);
  Shape shape;
  for (std::size_t axis = 0; axis < input.shape.size(); ++axis) {
    const bool dropped = named ? std::ranges::count(axes, axis) > 0 : input.shape[axis] == 1;
    if (dropped && input.shape[axis] != 1) {
      throw bad_input("parameter 'axes' names axis {} of {}; wanted axes of extent 1", axis, describe(input));
    }
    if (!dropped) shape.push_back(input.shape[axis]);
  }
  return shape;
}

Shape unsqueezed(Params& params, const TensorInfo& input) {
  const auto rank = input.rank() + std::ssize(params.integers("axes"));
  auto axes = resolve_axes("axes", params.integers("axes", {-rank, rank - 1}), {input.dtype, Shape(rank, 1)});
  std::ranges::sort(axes);
  Shape shape = input.shape;
  for (const std::size_t axis : axes) shape.insert(shape.begin() + static_cast<std::ptrdiff_t>(axis), 1);
  return shape;
}

OperatorSchema reshaping(std::string name, std::string summary, std::vector<ParamSchema> params,
                         std::string example, Shape (*shape_for)(Params&, const TensorInfo&)) {
  const auto define = [shape_for](Params& given, Operation& operation) {
    const TensorInfo& input = operation.inputs[0];
    set_output(operation, 0, {input.dtype, shape_for(given, input)});
    count_bytes(operation, input.bytes());
    operation.only_reshapes = true;
    lower_to(operation, strided_copy(input, {input.elements()}, {1}));
    operation.reference = [](std::span<const Tensor> inputs, int, Range range) {
      return reference::copy(inputs[0], range);
    };
  };
  return {std::move(name),
          "Movement",
          std::move(summary),
          {{"x", "The data"}},
          {{"y", "The same elements, in the same order"}},
          std::move(params),
          storable_types(),
          {{"rand:{T}:4x1x6"}, {std::move(example)}},
          define};
}

}  // namespace

std::vector<OperatorSchema> reshaping_operators() {
  return {
      reshaping("reshape", "Another shape of as many elements",
                {ParamSchema{"shape", ParamKind::integers, "",
                             "The extents; one may be -1, and a 0 copies the input's", true}
                     .from_input(1),
                 {"allowzero", ParamKind::flag, "0", "Whether a 0 in `shape` is an empty axis instead"}},
                "shape=3,-1", reshaped),
      reshaping("flatten", "A matrix whose rows are the axes before `axis`",
                {{.name = "axis",
                  .default_value = "1",
                  .help = "The first axis of the columns",
                  .pytorch_note = "PyTorch keeps the axes before `start_dim` apart"}},
                "axis=1", flattened),
      reshaping("squeeze", "Without some axes of extent 1",
                {ParamSchema{"axes", ParamKind::integers, "", "The axes to drop; by default all of extent 1"}
                     .from_input(1)},
                "axes=1", squeezed),
      reshaping(
          "unsqueeze", "With more axes of extent 1",
          {ParamSchema{"axes", ParamKind::integers, "", "Where they stand in the result", true}.from_input(
              1)},
          "axes=0", unsqueezed),
  };
}

}  // namespace tensorop

#include <algorithm>

#include "families/gather/problem.hpp"
#include "ops/common.hpp"
#include "ops/index_kernels.hpp"
#include "ops/operators.hpp"
#include "reference/indexing.hpp"
#include "reference/rearranging.hpp"
#include "tensor/error.hpp"

namespace tensorop {
namespace {

// Sets all that the two gathers share, and returns the axis.
std::size_t check_indices(const Params& params, Operation& operation) {
  index_input(operation, 1, "indices");
  const std::size_t axis = resolve_axis(params, "axis", operation.inputs[0]);
  require_on_axis(operation, axis);
  return axis;
}

void set_gathered_output(Operation& operation, const Shape& shape) {
  set_output(operation, 0, {operation.inputs[0].dtype, shape});
  count_bytes(operation, std::min(operation.inputs[0].bytes(), operation.outputs[0].bytes()) +
                             operation.inputs[1].bytes());
}

void define_gather(Params& params, Operation& operation) {
  const TensorInfo& data = operation.inputs[0];
  const TensorInfo& indices = operation.inputs[1];
  const std::size_t axis = check_indices(params, operation);
  Shape shape = data.shape;
  shape.insert(shape.erase(shape.begin() + static_cast<std::ptrdiff_t>(axis)), indices.shape.begin(),
               indices.shape.end());
  set_gathered_output(operation, shape);
  const AxisSplit split = split_at(data.shape, axis, axis + 1);
  lower_to(operation, GatherProblem{split.inner * size_of(data.dtype),
                                    split.outer * split.length,
                                    size_of(indices.dtype),
                                    {{split.outer, split.length, 0}, {indices.elements(), 0, 1}},
                                    split.length,
                                    1});
  operation.reference = [=](std::span<const Tensor> inputs, int, Range range) {
    return reference::gather(inputs[0], inputs[1], axis, shape, range);
  };
}

void define_gather_elements(Params& params, Operation& operation) {
  const TensorInfo& data = operation.inputs[0];
  const TensorInfo& indices = operation.inputs[1];
  const std::size_t axis = check_indices(params, operation);
  const auto refusal = [&] {
    return bad_input("the indices are {} and the data {}; wanted as many axes, and none longer but axis {}",
                     describe(indices), describe(data), axis);
  };
  if (indices.rank() != data.rank()) throw refusal();
  const Shape data_strides = dense_strides(data.shape);
  const Shape index_strides = dense_strides(indices.shape);
  GatherProblem problem{size_of(data.dtype), data.elements(),   size_of(indices.dtype), {},
                        data.shape[axis],    data_strides[axis]};
  for (std::size_t i = 0; i < data.shape.size(); ++i) {
    if (i != axis && indices.shape[i] > data.shape[i]) throw refusal();
    problem.axes.push_back({indices.shape[i], i == axis ? 0 : data_strides[i], index_strides[i]});
  }
  set_gathered_output(operation, indices.shape);
  lower_to(operation, problem);
  operation.reference = [=](std::span<const Tensor> inputs, int, Range range) {
    return reference::gather_elements(inputs[0], inputs[1], axis, range);
  };
}

void define_gather_nd(Params& params, Operation& operation) {
  const TensorInfo& data = operation.inputs[0];
  const TensorInfo& indices = index_input(operation, 1, "indices");
  if (data.rank() == 0 || indices.rank() == 0)
    throw bad_input("the data is {} and the indices {}; wanted at least one axis in each", describe(data),
                    describe(indices));
  const std::int64_t batch_axes =
      params.integer("batch_dims", {0, std::min(data.rank(), indices.rank()) - 1});
  const std::int64_t depth = indices.shape.back();
  const auto indexed = data.shape.begin() + batch_axes;
  if (depth < 1 || depth > data.rank() - batch_axes ||
      !std::equal(data.shape.begin(), indexed, indices.shape.begin())) {
    throw bad_input(
        "the indices are {} and the data {}; wanted the first {} axes equal, and a last axis of 1 to {}",
        describe(indices), describe(data), batch_axes, data.rank() - batch_axes);
  }
  for (std::int64_t i = 0; i < depth; ++i) require_on_axis(operation, batch_axes + i, i, depth);
  Shape shape(indices.shape.begin(), indices.shape.end() - 1);
  shape.insert(shape.end(), indexed + depth, data.shape.end());
  set_gathered_output(operation, shape);

  const AxisSplit split = split_at(data.shape, batch_axes, batch_axes + depth);
  const std::int64_t tuples = split_at(indices.shape, batch_axes, indices.rank() - 1).length;
  Lowering lowering;
  const auto [places, type] = add_tuple_places(lowering, indices, {indexed, indexed + depth});
  const GatherProblem problem{split.inner * size_of(data.dtype),
                              split.outer * split.length,
                              size_of(type),
                              {{split.outer, split.length, tuples}, {tuples, 0, 1}},
                              split.length,
                              1};
  lowering.steps.push_back({problem, {ValueId::input(0), places}, {ValueId::output(0)}});
  lower_to_steps(operation, lowering);
  operation.reference = [=](std::span<const Tensor> inputs, int, Range range) {
    return reference::gather_nd(inputs[0], inputs[1], batch_axes, shape, range);
  };
}

OperatorSchema gathering(std::string name, std::string summary, std::string output, std::string indices,
                         void (*define)(Params&, Operation&)) {
  return {.name = std::move(name),
          .group = "Movement",
          .summary = std::move(summary),
          .inputs = {{"data", "What is picked from"},
                     {"indices", "i32 or i64; a negative one counts from the end"}},
          .outputs = {{"y", std::move(output)}},
          .params = {{"axis", ParamKind::integer, "0", "The axis that the indices are on"}},
          .types = storable_types(),
          .example = {{"rand:{T}:5x4", std::move(indices)}},
          .define = define};
}

}  // namespace

std::vector<OperatorSchema> gather_operators() {
  OperatorSchema by_tuples = gathering("gather_nd", "Picks the slice that each tuple of indices names",
                                       "The indices' shape without its last axis, then the data's other axes",
                                       "rand:i64:3x2:0..3", define_gather_nd);
  by_tuples.inputs[1].help =
      "i32 or i64, with a tuple along the last axis; a negative one counts from the end";
  by_tuples.params = {
      {"batch_dims", ParamKind::integer, "0", "How many first axes the data and the indices share"}};
  return {gathering("gather", "Picks whole slices along an axis, as numpy.take does",
                    "Of the data's shape, with the indices' in place of the axis", "rand:i64:3:0..4",
                    define_gather),
          gathering("gather_elements", "Picks one element for each index, as torch.gather does",
                    "Of the indices' shape", "rand:i64:3x4:0..4", define_gather_elements),
          by_tuples};
}

}  // namespace tensorop

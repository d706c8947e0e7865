#include <fmt/ranges.h>

#include <algorithm>

#include "families/copy/problem.hpp"
#include "ops/common.hpp"
#include "ops/operators.hpp"
#include "ops/params.hpp"
#include "reference/movement.hpp"
#include "tensor/error.hpp"

namespace tensorop {
namespace {

void define_plain_copy(const Shape& offset, Operation& operation) {
  const TensorInfo& source = operation.inputs[0];
  if (std::ranges::any_of(offset, [](std::int64_t entry) { return entry != 0; })) {
    throw bad_input("parameter 'offset' is [{}], but there is one input; wanted a second to paste it into",
                    fmt::join(offset, ","));
  }
  set_output(operation, 0, source);
  lower_to(operation, strided_copy(source, {source.elements()}, {1}));
  operation.reference = [](std::span<const Tensor> inputs, int, Range range) {
    return reference::copy(inputs[0], range);
  };
}

void define_paste(const Shape& offset, Operation& operation) {
  const TensorInfo& source = operation.inputs[0];
  const TensorInfo& target = operation.inputs[1];
  for (std::size_t axis = 0; axis < offset.size(); ++axis) {
    if (offset[axis] > target.shape[axis] - source.shape[axis]) {
      throw bad_input(
          "parameter 'offset' is [{}], where a source of {} overruns axis {} of the target, {}; wanted it "
          "wholly inside",
          fmt::join(offset, ","), format_shape(source.shape), axis, format_shape(target.shape));
    }
  }
  set_output(operation, 0, target);
  const PasteProblem problem{size_of(source.dtype), source.shape, target.shape, offset};
  operation.lower = [problem] {
    Lowering lowering{.presets = {{.output = 0, .input = 1}}};
    if (product(problem.source) > 0) lowering.steps.push_back(step_on(problem, 1, 1));
    return lowering;
  };
  operation.reference = [offset](std::span<const Tensor> inputs, int, Range range) {
    return reference::paste(inputs[0], inputs[1], offset, range);
  };
}

void define_copy(Params& params, Operation& operation) {
  const TensorInfo& source = operation.inputs.front();
  const TensorInfo& target = operation.inputs.back();
  require_one_type(operation.inputs);
  if (source.rank() != target.rank()) {
    throw bad_input("the source is {} and the target {}; wanted the same number of axes", describe(source),
                    describe(target));
  }
  const Shape offset = params.integers("offset", source.shape.size(), "one for each axis", {.least = 0});
  if (operation.inputs.size() == 1) {
    define_plain_copy(offset, operation);
  } else {
    define_paste(offset, operation);
  }
  // A paste neither reads nor writes the rest of its target.
  operation.bytes = 2 * source.bytes();
}

}  // namespace

std::vector<OperatorSchema> copy_operators() {
  return {
      {.name = "copy",
       .group = "Movement",
       .summary = "A copy, or one tensor pasted into a window of another",
       .inputs = {{"source", "The data"},
                  {"target", "A tensor of the same type and rank to paste into", true}},
       .outputs = {{"y", "The source, or the target with the source pasted in"}},
       .params = {{"offset", ParamKind::integers, "0", "Where the window starts on each axis of the target"}},
       .types = storable_types(),
       .example = {{"rand:{T}:3x4", "rand:{T}:6x8"}, {"offset=1,2"}},
       .define = define_copy}};
}

}  // namespace tensorop

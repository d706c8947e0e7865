#include "reference/elementwise.hpp"

#include "ops/common.hpp"
#include "ops/operators.hpp"
#include "ops/params.hpp"

namespace tensorop {
namespace {

void define_binary(reference::BinaryFunction function, Params& /*params*/, Operation& operation) {
  require_one_type(operation.inputs);
  const TensorInfo output{operation.inputs[0].dtype, broadcast_shape(operation.inputs)};
  set_output(operation, 0, output);
  count_bytes(operation, operation.inputs[0].bytes() + operation.inputs[1].bytes());
  operation.flops = output.elements();
  operation.sum_length = 1;
  lower_to(operation, MapProblem{operation.name, operation.inputs, output});
  operation.reference = [function, output](std::span<const Tensor> inputs, int, Range range) {
    return reference::binary(function, inputs[0], inputs[1], output, range);
  };
}

/// An operator on two inputs that broadcast, whose formula has the same name.
OperatorSchema binary(std::string name, std::string summary, std::vector<DType> types,
                      reference::BinaryFunction function) {
  return {.name = std::move(name),
          .group = "Element-wise",
          .summary = std::move(summary),
          .inputs = {{"a", "The first operand"}, {"b", "The second, of the same type; the shapes broadcast"}},
          .outputs = {{"y", "Of the broadcast shape"}},
          .types = std::move(types),
          .example = {.inputs = {"rand:{T}:4x6", "rand:{T}:6"}},
          .define = std::bind_front(define_binary, function)};
}

}  // namespace

std::vector<OperatorSchema> elementwise_operators() {
  return {
      binary("absdiff", "The absolute difference; integers saturate", numeric_types(), reference::absdiff),
  };
}

}  // namespace tensorop

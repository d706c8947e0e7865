#include "harness/selftest/search.hpp"

#include "families/check/problem.hpp"
#include "runtime/preconditions.hpp"

namespace tensorop {

Operation as_search(const Operation& operation) {
  const int input = operation.preconditions.at(0).input;
  const FindInvalidProblem problem{operation.inputs[input].dtype, operation.inputs[input].elements(),
                                   operation.preconditions[0].valid};
  const Step step{problem, {ValueId::input(input)}, {ValueId::output(0)}};
  const auto on_host = [=](std::span<const Tensor> inputs, int /*output*/, Range /*range*/) {
    Tensor position(TensorInfo{DType::i32, {1}});
    position.set_bits(0,
                      first_invalid(problem.valid, TensorReader(inputs[input])).value_or(problem.elements));
    return position;
  };
  return {.name = operation.name,
          .params = operation.params,
          .inputs = operation.inputs,
          .outputs = {{DType::i32, {}}},
          .lower = [step] { return Lowering{{step}}; },
          .reference = on_host};
}

}  // namespace tensorop

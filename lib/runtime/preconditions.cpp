#include "runtime/preconditions.hpp"

#include <algorithm>

#include "plan/arithmetic.hpp"

namespace tensorop {

std::optional<std::int64_t> first_invalid(const ValidValues& valid, const TensorReader& input) {
  const std::int64_t step = block_bytes / size_of(input.dtype());
  for (std::int64_t first = 0; first < input.elements(); first += step) {
    const Tensor block = input.read({first, std::min(step, input.elements() - first)});
    for (std::int64_t i = modulo(valid.column - first, valid.columns); i < block.elements();
         i += valid.columns) {
      if (!valid.includes(block.dtype(), block.bits(i))) return first + i;
    }
  }
  return std::nullopt;
}

Operation search_for(const Precondition& precondition, const TensorInfo& input) {
  const FindInvalidProblem problem{input.dtype, input.elements(), precondition.valid};
  return {.name = "check", .inputs = {input}, .outputs = {{DType::i32, {}}}, .lower = [problem] {
            return Lowering{{step_on(problem, 1, 1)}};
          }};
}

std::optional<Error> refusal_of(const Precondition& precondition, const TensorReader& input) {
  const std::optional<std::int64_t> position = first_invalid(precondition.valid, input);
  if (!position) return std::nullopt;
  return precondition.refusal(*position, input.bits(*position));
}

void require_valid_values(const Operation& operation, std::span<const Value> inputs) {
  for (const Precondition& precondition : operation.preconditions) {
    if (precondition.only_on_devices) continue;
    if (auto refusal = refusal_of(precondition, inputs[precondition.input].reader())) throw Error(*refusal);
  }
}

}  // namespace tensorop

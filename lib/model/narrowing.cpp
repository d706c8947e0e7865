#include "model/narrowing.hpp"

#include <nlohmann/json.hpp>

#include "ops/registry.hpp"

namespace tensorop {

std::optional<Operation> retyped(const Call& call, DType from, DType to) {
  const Operation& given = call.operation;
  std::vector<TensorInfo> inputs = given.inputs;
  for (TensorInfo& input : inputs) {
    if (input.dtype == from) input.dtype = to;
  }
  if (call.on_host || inputs == given.inputs) return std::nullopt;
  const auto stands_for = [&](const TensorInfo& ours, const TensorInfo& theirs) {
    return ours == theirs || (ours == TensorInfo{to, theirs.shape} && theirs.dtype == from);
  };
  try {
    Operation other =
        configure(find_operator(given.name), *call.params, inputs, static_cast<int>(given.outputs.size()));
    if (std::ranges::equal(other.outputs, given.outputs, stands_for)) return other;
  } catch (const Error& error) {
    if (error.code() != ExitCode::bad_input) throw;
  }
  return std::nullopt;
}

}  // namespace tensorop

#include "model/narrowing.hpp"

#include <nlohmann/json.hpp>

#include "ops/registry.hpp"

namespace tensorop {

std::optional<Operation> narrowed(const Call& call, DType type) {
  const Operation& wide = call.operation;
  std::vector<TensorInfo> inputs = wide.inputs;
  for (TensorInfo& input : inputs) {
    if (input.dtype == DType::f32) input.dtype = type;
  }
  if (call.on_host || inputs == wide.inputs) return std::nullopt;
  const auto stands_for = [&](const TensorInfo& ours, const TensorInfo& theirs) {
    return ours == theirs || (ours == TensorInfo{type, theirs.shape} && theirs.dtype == DType::f32);
  };
  try {
    Operation narrow =
        configure(find_operator(wide.name), *call.params, inputs, static_cast<int>(wide.outputs.size()));
    if (std::ranges::equal(narrow.outputs, wide.outputs, stands_for)) return narrow;
  } catch (const Error& error) {
    if (error.code() != ExitCode::bad_input) throw;
  }
  return std::nullopt;
}

Value converted(Placement& placement, const Value& value, DType from, DType to) {
  if (value.info().dtype != from || from == to) return value;
  static const OperatorSchema& cast = find_operator("cast");
  return placement.compute(make_call(cast, {{"to", name_of(to)}}, std::vector<ModelValue>{{value}}))
      .outputs.front();
}

}  // namespace tensorop

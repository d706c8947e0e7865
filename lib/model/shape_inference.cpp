#include "model/shape_inference.hpp"

#include <algorithm>

#include "runtime/host_reference.hpp"
#include "runtime/preconditions.hpp"

namespace tensorop {
namespace {

std::vector<Value> bookkeeping_of(const Call& call) {
  const Operation& operation = call.operation;
  require_valid_values(operation, call.inputs);
  std::vector<Tensor> inputs;
  for (const Value& input : call.inputs)
    inputs.push_back(call.reads_only_shapes ? Tensor(input.info(), nullptr) : input.reader().read_all());
  std::vector<Value> outputs;
  for (int i = 0; i < std::ssize(operation.outputs); ++i)
    outputs.emplace_back(reference_output(operation, inputs, i));
  return outputs;
}

}  // namespace

std::vector<Value> ShapeInference::compute(const Node& /*node*/, const Call& call) {
  // No shape comes from a constant larger than this, so it is left for the run to make.
  constexpr std::int64_t most_bytes = 4096;
  const Operation& operation = call.operation;
  if (operation.only_reshapes) return {call.inputs.front().reshaped(operation.outputs.front().shape)};
  const bool is_small = std::ranges::all_of(
      operation.outputs, [](const TensorInfo& info) { return info.bytes() <= most_bytes; });
  if (call.reads_only_shapes || (call.on_host && is_small && std::ranges::all_of(call.inputs, has_data)))
    return bookkeeping_of(call);
  std::vector<Value> outputs;
  if (!operation.has_late_extents)
    std::ranges::transform(operation.outputs, std::back_inserter(outputs), placeholder);
  return outputs;
}

}  // namespace tensorop

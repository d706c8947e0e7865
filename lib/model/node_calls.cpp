#include "model/node_calls.hpp"

#include <nlohmann/json.hpp>

#include "model/interpreter.hpp"
#include "ops/common.hpp"
#include "ops/registry.hpp"

namespace tensorop {

ModelValue scalar_of(DType type, std::int64_t number) {
  Tensor tensor(TensorInfo{type, {}});
  tensor.set_bits(0, static_cast<Bits>(number));
  return {tensor, true};
}

Shape integers_in(const ModelValue& held, std::string_view what, std::int64_t count) {
  const TensorInfo& info = held.value.info();
  if (info.elements() != count || (info.dtype != DType::i32 && info.dtype != DType::i64))
    throw bad_input("{} is {}; wanted {} of i32 or i64", what, describe(info), count);
  if (!has_data(held.value)) throw MissingValue();
  const Tensor data = held.value.reader().read_all();
  Shape integers;
  for (std::int64_t i = 0; i < count; ++i) integers.push_back(to_signed(info.dtype, data.bits(i)));
  return integers;
}

std::vector<ModelValue> NodeCalls::compute_all(std::string_view op, const Json& params,
                                               std::span<const ModelValue> inputs) {
  const Call call = make_call(find_operator(op), params, inputs);
  std::vector<ModelValue> outputs;
  for (const Value& value : visitor_.compute(node_, call)) outputs.push_back({value, call.constant});
  if (outputs.empty()) throw MissingValue();
  return outputs;
}

ModelValue NodeCalls::stack(std::vector<ModelValue> parts, std::int64_t axis) {
  require_tensors(parts);
  const TensorInfo first = parts.front().value.info();
  const auto [layer, place] = stacked(first, axis, 1);
  for (ModelValue& part : parts) {
    if (part.value.info() != first) {
      throw bad_input("the tensors that it stacks are {} and {}; wanted one type and shape", describe(first),
                      describe(part.value.info()));
    }
    part.value = part.value.reshaped(layer.shape);
  }
  return compute("concat", {{"axis", place}}, parts);
}

std::pair<TensorInfo, std::size_t> stacked(TensorInfo part, std::int64_t axis, std::int64_t count) {
  const std::size_t place = resolve_axes("axis", {axis}, {part.dtype, Shape(part.rank() + 1)}).front();
  part.shape.insert(part.shape.begin() + static_cast<std::ptrdiff_t>(place), count);
  check_shape(part, "a stack of tensors");
  return {part, place};
}

}  // namespace tensorop

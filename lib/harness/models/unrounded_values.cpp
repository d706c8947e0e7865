#include "harness/models/unrounded_values.hpp"

#include <cmath>
#include <nlohmann/json.hpp>

#include "model/narrowing.hpp"

namespace tensorop {
namespace {

Tensor rounded_to_grid(const Tensor& wide, DType type, double grid) {
  const auto rounded = [&](double value) { return to_double(type, float_bits(type, value)); };
  Tensor result(wide.info());
  for (std::int64_t i = 0; i < wide.elements(); ++i) {
    const double value = wide.value(i);
    // What the type holds exactly, such as a mask, no runtime rounds.
    result.set_bits(i,
                    float_bits(wide.dtype(), rounded(value) == value ? value : rounded(value * grid) / grid));
  }
  return result;
}

}  // namespace

Tensor UnroundedValues::unrounded(const Value& value) const {
  const TensorReader reader = value.reader();
  const auto found = kept_.find(reader.store().get());
  if (found == kept_.end() || found->second.first.expired()) return converted(reader.read_all(), DType::f32);
  return found->second.second.reshaped(reader.shape());
}

void UnroundedValues::keep(const Value& value, Tensor unrounded) {
  std::erase_if(kept_, [](const auto& entry) { return entry.second.first.expired(); });
  const std::shared_ptr<const Store> store = value.reader().store();
  kept_[store.get()] = {store, std::move(unrounded)};
}

std::vector<Value> UnroundedValues::compute(Session& host, const Call& call) {
  const Operation& own = call.operation;
  std::vector<Value> outputs;
  if (!own.is_group && own.name.starts_with("cast") && is_float(own.inputs[0].dtype) &&
      is_16_bit_float(own.outputs[0])) {
    outputs.emplace_back(unrounded(call.inputs[0]));
  } else {
    const auto narrow = std::ranges::find_if(own.inputs, is_16_bit_float);
    const std::optional<Operation> wide =
        narrow == own.inputs.end() ? std::nullopt : retyped(call, narrow->dtype, DType::f32);
    if (!wide) return compute_on_host(host, call);
    std::vector<Value> inputs = call.inputs;
    for (Value& input : inputs) {
      if (input.info().dtype == narrow->dtype) input = unrounded(input);
    }
    outputs = host.apply(*wide, inputs);
  }
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (outputs[i].info().dtype == own.outputs[i].dtype) continue;
    Tensor wide = outputs[i].reader().read_all();
    if (grid_) wide = rounded_to_grid(wide, own.outputs[i].dtype, *grid_);
    outputs[i] = converted(wide, own.outputs[i].dtype);
    keep(outputs[i], wide);
  }
  return outputs;
}

void UnroundedValues::replace(const Value& computed, const Value& dumped) {
  if (!is_16_bit_float(dumped.info()) || computed.info() != dumped.info()) return;
  const Tensor ours = unrounded(computed);
  const Tensor theirs = dumped.reader().read_all();
  const DType type = theirs.dtype();
  Tensor nearest(ours.info());
  for (std::int64_t i = 0; i < ours.elements(); ++i) {
    double value = ours.value(i);
    if (float_bits(type, value) != theirs.bits(i)) {
      const double given = theirs.value(i);
      const bool has_neighbours = std::isnormal(given) && std::isfinite(value);
      const Bits towards_ours = theirs.bits(i) + ((value > given) == (given > 0) ? 1 : Bits{0} - 1);
      value = has_neighbours ? (given + to_double(type, towards_ours)) / 2 : given;
    }
    nearest.set_bits(i, float_bits(DType::f32, value));
  }
  keep(dumped, nearest);
}

}  // namespace tensorop

#include "model/call.hpp"

#include <fmt/ranges.h>

#include <nlohmann/json.hpp>

#include "io/formats/inline_tensor.hpp"
#include "model/form.hpp"
#include "ops/registry.hpp"
#include "tensor/text.hpp"

namespace tensorop {
namespace {

constexpr std::int64_t max_param_elements = 1 << 16;

// element_json gives the fewest digits, which as a double are another number.
Json exact_json(DType type, Bits bits) {
  const double value = to_double(type, bits);
  return is_float(type) && std::isfinite(value) ? Json(value) : element_json(type, bits);
}

Json param_from(const ParamSchema& param, const TensorReader& tensor) {
  if (tensor.elements() > max_param_elements) {
    throw bad_input("'{}' is {}; wanted at most {} values", param.name, describe(tensor.info()),
                    max_param_elements);
  }
  const Tensor data = tensor.read_all();
  Json list = Json::array();
  for (std::int64_t i = 0; i < data.elements(); ++i) list.push_back(exact_json(data.dtype(), data.bits(i)));
  const bool wants_list = param.kind == ParamKind::integers || param.kind == ParamKind::reals;
  return wants_list || list.size() != 1 ? list : list.front();
}

Json param_from(const ParamSchema& param, const Json& attribute) {
  // ONNX's 0 is a type that is not given.
  if (param.kind == ParamKind::type && attribute == 0) return nullptr;
  if (param.kind == ParamKind::integers && attribute.is_array() && attribute.empty() && !param.required)
    return nullptr;
  if (param.kind == ParamKind::flag && attribute.is_number_integer()) return attribute != 0;
  if (param.kind != ParamKind::text || !attribute.is_array() ||
      !std::ranges::all_of(attribute, &Json::is_string))
    return attribute;
  return fmt::format("{}", fmt::join(attribute.get<std::vector<std::string>>(), ","));
}

const ParamSchema* param_named(const OperatorSchema& schema, std::string_view name) {
  const auto found = std::ranges::find(schema.params, name, &ParamSchema::name);
  return found == schema.params.end() ? nullptr : &*found;
}

// Dropout has a seed too, which only training would use.
bool draws_numbers(const OperatorSchema& schema) {
  return param_named(schema, "seed") != nullptr && schema.name != "dropout";
}

// Shapes, pads and the scales of a Resize are this small. No tensor of a layer has so few axes and elements.
bool is_like_a_shape(const TensorInfo& info) {
  return info.elements() <= 2 * max_rank && (info.rank() <= 1 || !is_float(info.dtype));
}

Call with_inputs(Call call, const OperatorSchema& schema, std::span<const ModelValue> inputs) {
  const Operation& operation = call.operation;
  inputs = inputs.first(operation.inputs.size());
  for (const ModelValue& input : inputs) {
    const TensorInfo& wanted = operation.inputs[call.inputs.size()];
    call.inputs.push_back(wanted.absent ? input.value : input.value.reshaped(wanted.shape));
  }
  call.reads_only_shapes = schema.name == "shape" || schema.name == "size";
  call.draws = draws_numbers(schema);
  call.constant =
      call.reads_only_shapes || (!call.draws && std::ranges::all_of(inputs, &ModelValue::constant));
  const bool on_shapes = std::ranges::all_of(operation.inputs, is_like_a_shape) &&
                         std::ranges::all_of(operation.outputs, is_like_a_shape);
  call.on_host =
      operation.only_reshapes || call.reads_only_shapes || (call.constant && (inputs.empty() || on_shapes));
  return call;
}

}  // namespace

ModelValue left_out() {
  return {Tensor(TensorInfo::none()), true};
}

void require_tensors(std::span<const ModelValue> values) {
  if (std::ranges::any_of(values, [](const ModelValue& held) { return held.elements != nullptr; }))
    throw bad_input("it is given a sequence; wanted a tensor");
}

Value placeholder(const TensorInfo& info) {
  return TensorReader(info, nullptr);
}

Call make_call(const OperatorSchema& schema, const Json& params, std::span<const ModelValue> inputs,
               int outputs) {
  std::vector<TensorInfo> infos;
  for (const ModelValue& input : inputs) infos.push_back(input.value.info());
  return with_inputs({configure(schema, params, infos, outputs), std::make_shared<const Json>(params)},
                     schema, inputs);
}

std::optional<Call> call_of(const Node& node, std::span<const ModelValue> inputs, std::uint64_t seed) {
  require_tensors(inputs);
  if (node.prepared) return with_inputs(*node.prepared, *node.schema, inputs);
  Form form{.schema = node.schema, .params = Json::object(), .inputs = {inputs.begin(), inputs.end()}};
  for (const auto& [name, value] : node.attributes) form.params[name] = *value;
  form.output_slots = node.outputs;
  form.outputs = static_cast<int>(node.outputs.size());
  while (form.outputs > 0 && node.outputs[form.outputs - 1] == no_slot &&
         !node.schema->outputs.back().repeats)
    --form.outputs;
  for (const Rewrite* rewrite : rewrites_for(node)) rewrite->change(form);
  const OperatorSchema& schema = *form.schema;

  Json params = Json::object();
  const auto set = [&](const ParamSchema& param, Json value) {
    if (!value.is_null()) params[param.name] = std::move(value);
  };
  for (const auto& item : form.params.items()) {
    const ParamSchema& param = find_param(schema, printable(item.key()));
    set(param, param_from(param, item.value()));
  }
  if (draws_numbers(schema) && !params.contains("seed")) params["seed"] = seed;
  // An operator with no tensor to take its type from has that of the values that it is given.
  const ParamSchema* type = schema.inputs.empty() ? param_named(schema, "dtype") : nullptr;
  const auto set_from = [&](const ParamSchema& param, const TensorReader& tensor) {
    set(param, param_from(param, tensor));
    if (type != nullptr && param.kind == ParamKind::element) params[type->name] = name_of(tensor.dtype());
  };
  for (const auto& [name, source] : node.tensors) {
    if (source.info.elements() > max_param_elements) throw bad_input("'{}' is too large", printable(name));
    set_from(find_param(schema, printable(name)), source.load());
  }
  std::vector<ModelValue> tensors;
  for (int place = 0; place < std::ssize(form.inputs); ++place) {
    const Value& value = form.inputs[place].value;
    const auto param = std::ranges::find(schema.params, place, &ParamSchema::onnx_input);
    if (param == schema.params.end()) {
      tensors.push_back(form.inputs[place]);
    } else if (!value.info().absent) {
      if (!has_data(value)) return std::nullopt;
      set_from(*param, value.reader());
    }
  }
  Call call = make_call(schema, params, tensors, form.outputs);
  call.node_shape = form.node_shape;
  return call;
}

}  // namespace tensorop

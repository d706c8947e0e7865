#include "ops/registry.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "ops/common.hpp"
#include "ops/foreign_names.hpp"
#include "ops/group/group.hpp"
#include "ops/index_kernels.hpp"
#include "ops/operators.hpp"
#include "ops/param_text.hpp"
#include "ops/params.hpp"
#include "ops/runtime_domain/operators.hpp"
#include "tensor/error.hpp"
#include "tensor/text.hpp"

namespace tensorop {
namespace {

template <typename Named>
std::vector<std::string> names_of(const std::vector<Named>& list) {
  std::vector<std::string> names;
  names.reserve(list.size());
  for (const Named& entry : list) names.push_back(entry.name);
  return names;
}

template <typename Named>
const Named* find_named(const std::vector<Named>& list, std::string_view name) {
  const auto found =
      std::ranges::find(list, fold_name(name), [](const Named& entry) { return fold_name(entry.name); });
  return found == list.end() ? nullptr : &*found;
}

std::size_t required_count(const std::vector<TensorSchema>& tensors) {
  return tensors.rend() - std::ranges::find(tensors.rbegin(), tensors.rend(), false, &TensorSchema::optional);
}

bool allows(const std::vector<TensorSchema>& tensors, std::size_t count) {
  return count <= tensors.size() || (!tensors.empty() && tensors.back().repeats);
}

/// "1 or 2 inputs (source, target)".
std::string describe_count(const std::vector<TensorSchema>& tensors, std::string_view noun) {
  if (tensors.empty()) return fmt::format("no {}s", noun);
  const std::size_t least = required_count(tensors);
  if (tensors.back().repeats) return fmt::format("{} or more {}s", least, noun);
  const std::size_t most = tensors.size();
  const std::string from = least == most ? "" : fmt::format("{} {} ", least, least + 1 == most ? "or" : "to");
  return fmt::format("{}{} {}{} ({})", from, most, noun, most == 1 ? "" : "s",
                     fmt::join(names_of(tensors), ", "));
}

void check_inputs(const OperatorSchema& schema, std::span<const TensorInfo> inputs) {
  if (inputs.size() < required_count(schema.inputs) || !allows(schema.inputs, inputs.size())) {
    std::string hint;
    for (const ParamSchema& param : schema.params) {
      if (param.onnx_input >= 0 && inputs.size() > schema.inputs.size())
        hint += fmt::format(" -p {}=...", param.name);
    }
    throw bad_input("takes {}; found {}{}", describe_count(schema.inputs, "input"), inputs.size(),
                    hint.empty() ? "" : ". ONNX's other inputs are parameters here:" + hint);
  }
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const TensorSchema& input = schema.inputs[std::min(i, schema.inputs.size() - 1)];
    if (inputs[i].absent && (!input.optional || input.repeats))
      throw bad_input("input '{}' cannot be left out", input.name);
    if (is_narrow(inputs[i].dtype) && !schema.takes_narrow && std::ranges::none_of(schema.types, is_narrow)) {
      throw bad_input("input '{}' is {}, which is only for storing; cast or dequantise it first", input.name,
                      name_of(inputs[i].dtype));
    }
    check_shape(inputs[i], fmt::format("input '{}'", input.name));
  }
  if (!inputs.empty())
    require_among(fmt::format("input '{}'", schema.inputs[schema.data_input].name),
                  inputs[schema.data_input].dtype, schema.types);
}

Operation define(const OperatorSchema& schema, const Json& given, std::span<const TensorInfo> inputs,
                 std::size_t outputs, std::uint64_t seed) {
  Params params(schema, given, seed);
  while (inputs.size() > required_count(schema.inputs) && inputs.back().absent)
    inputs = inputs.first(inputs.size() - 1);
  check_inputs(schema, inputs);
  if (!allows(schema.outputs, outputs)) {
    throw bad_input("gives {}; {} were named", describe_count(schema.outputs, "output"), outputs);
  }

  Operation operation{.name = schema.name, .inputs = {inputs.begin(), inputs.end()}};
  operation.data_input = schema.data_input;
  operation.outputs.resize(std::max(outputs, required_count(schema.outputs)));
  schema.define(params, operation);
  operation.params = params.filled();
  return operation;
}

}  // namespace

const std::vector<OperatorSchema>& all_operators() {
  static const std::vector<OperatorSchema> operators = [] {
    std::vector<OperatorSchema> all;
    const auto add = [&](std::initializer_list<std::vector<OperatorSchema> (*)()> lists,
                         bool OperatorSchema::*property = nullptr) {
      for (const auto list : lists) {
        for (OperatorSchema& schema : list()) {
          if (property != nullptr) schema.*property = true;
          all.push_back(std::move(schema));
        }
      }
    };
    add({pool_operators});
    add({slice_operators, copy_operators, pad_operators, rearranging_operators, reshaping_operators,
         gather_operators},
        &OperatorSchema::only_moves);
    add({scatter_operators, placing_operators, making_operators, random_operators, ranking_operators});
    add({filter_operators}, &OperatorSchema::only_moves);
    add({unary_operators, activation_operators, broadcasting_operators, conversion_operators,
         crop_and_resize_operators, resize_operators, warp_operators, region_operators, reduction_operators,
         class_loss_operators, normalization_operators, mean_variance_operators});
    add({matrix_operators, convolution_operators}, &OperatorSchema::matrix_product);
    add({determinant_operators});
    add({attention_operators}, &OperatorSchema::matrix_product);
    add({rotary_operators, einsum_operators});
    add({integer_product_operators}, &OperatorSchema::matrix_product);
    add({quantized_layer_operators, recurrent_operators, state_layer_operators, transform_operators,
         signal_filter_operators});
    add({[] {
      return in_group(runtime_group,
                      {block_weight_operators(), float8_operators(), group_query_operators(),
                       multi_head_operators(), skip_normalization_operators(), fused_layer_operators(),
                       dynamic_product_operators(), expert_operators()});
    }});
    return all;
  }();
  return operators;
}

const OperatorSchema& find_operator(std::string_view name) {
  if (const OperatorSchema* schema = find_named(all_operators(), name)) return *schema;
  throw bad_input("unknown operator '{}'; did you mean '{}'? `tensorop ops` lists them all", name,
                  suggest_operator(name, names_of(all_operators())));
}

const ParamSchema& find_param(const OperatorSchema& schema, std::string_view name) {
  if (const ParamSchema* param = find_named(schema.params, name)) return *param;
  if (schema.params.empty()) throw bad_input("unknown parameter '{}'; this operator has none", name);
  const std::vector<std::string> known = names_of(schema.params);
  throw bad_input("unknown parameter '{}'; did you mean '{}'? The parameters are {}", name,
                  nearest_name(name, known), fmt::join(known, ", "));
}

Json parse_param(const OperatorSchema& schema, std::string_view key, std::string_view text) {
  return parse_param(find_param(schema, key), text);
}

Operation configure(const OperatorSchema& schema, const Json& params, std::span<const TensorInfo> inputs,
                    int outputs, std::uint64_t seed) {
  try {
    if (params.contains(group_param)) return configure_group(schema, params, inputs);
    return define(schema, params, inputs, outputs, seed);
  } catch (const Error& error) {
    throw Error(error.code(), fmt::format("{}: {}", schema.name, error.what()));
  }
}

}  // namespace tensorop

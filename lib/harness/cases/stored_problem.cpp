#include "harness/cases/stored_problem.hpp"

#include <nlohmann/json.hpp>

#include "io/formats/inline_tensor.hpp"
#include "io/text/json_text.hpp"
#include "ops/registry.hpp"
#include "tensor/error.hpp"

namespace tensorop {

Json problem_json(const Operation& operation) {
  const auto listed = [](const std::vector<TensorInfo>& infos) {
    Json list = Json::array();
    for (const TensorInfo& info : infos) list.push_back(tensor_json(info));
    return list;
  };
  Json problem{{"op", operation.name},
               {"params", operation.params ? *operation.params : Json::object()},
               {"inputs", listed(operation.inputs)},
               {"outputs", listed(operation.outputs)}};
  if (operation.own_kernel) problem["own_kernel"] = operation.own_kernel->label();
  return problem;
}

std::string problem_key(const Operation& operation) {
  std::string key = operation.name + " " + dump_json(*operation.params);
  for (const TensorInfo& input : operation.inputs) key += " " + describe(input);
  key += " ->";
  for (const TensorInfo& output : operation.outputs) key += " " + describe(output);
  return operation.own_kernel ? key + " by " + operation.own_kernel->label() : key;
}

std::optional<Operation> stored_operation(const Json& row) {
  std::vector<TensorInfo> inputs;
  for (const Json& input : row.at("inputs")) {
    if (input.is_null()) {
      inputs.push_back(TensorInfo::none());
      continue;
    }
    const auto dtype = parse_dtype(input.at("dtype").get<std::string>());
    if (!dtype) return std::nullopt;
    inputs.push_back({*dtype, input.at("shape").get<Shape>()});
  }
  const int outputs = row.contains("outputs") ? static_cast<int>(row.at("outputs").size()) : 0;
  try {
    return configure(find_operator(row.at("op").get<std::string>()), row.at("params"), inputs, outputs);
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::optional<std::string> stored_problem_key(const Json& row) {
  const std::optional<Operation> operation = stored_operation(row);
  if (!operation) return std::nullopt;
  return problem_key(*operation) +
         (row.contains("own_kernel") ? " by " + row.at("own_kernel").get<std::string>() : "");
}

}  // namespace tensorop

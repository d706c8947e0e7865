#include <fmt/ranges.h>

#include <memory>
#include <nlohmann/json.hpp>

#include "cli/command.hpp"
#include "harness/cases/request.hpp"
#include "ops/registry.hpp"
#include "report/ops_markdown.hpp"
#include "report/report.hpp"
#include "report/table.hpp"
#include "runtime/schedule.hpp"

namespace tensorop {
namespace {

struct OpsArguments {
  std::string op;
  bool json = false;
  bool summaries = false;
  bool markdown = false;
};

/// Plans the example for a typical device of the back end, which needs no driver and cannot go out of date.
bool runs_on(Api api, const OperatorSchema& schema, DType type) {
  if (api == Api::ref) return true;
  constexpr Features opencl =
      in_opencl({.local_memory_bytes = 32768, .max_buffers = 16, .int64 = true, .float64 = true});
  const DeviceInfo device{
      .id = std::string(name_of(api)), .api = api, .features = api == Api::cl ? opencl : Features()};
  const OpenRequest request = open_request({.op = schema.name,
                                            .params = schema.example.params_for(type),
                                            .inputs = schema.example.inputs_for(type)});
  try {
    planned_kernels(device, request.operation);
    return true;
  } catch (const Error& error) {
    if (error.code() != ExitCode::unsupported) throw;
    return false;
  }
}

std::vector<std::string_view> types_on(Api api, const OperatorSchema& schema) {
  std::vector<std::string_view> names;
  for (const DType type : schema.types) {
    if (runs_on(api, schema, type)) names.push_back(name_of(type));
  }
  return names;
}

std::string example_command(const OperatorSchema& schema) {
  const bool takes_f32 = std::ranges::count(schema.types, DType::f32) > 0;
  std::string command = "tensorop run " + schema.name;
  const DType type = takes_f32 ? DType::f32 : schema.types.front();
  for (const std::string& input : schema.example.inputs_for(type)) command += " " + shell_quoted(input);
  for (const std::string& param : schema.example.params_for(type)) command += " -p " + shell_quoted(param);
  return command;
}

Json tensors_json(const std::vector<TensorSchema>& tensors) {
  Json list = Json::array();
  for (const TensorSchema& tensor : tensors)
    list.push_back({{"name", tensor.name},
                    {"optional", tensor.optional},
                    {"repeats", tensor.repeats},
                    {"help", tensor.help}});
  return list;
}

Json operator_json(const OperatorSchema& schema) {
  Json json{{"name", schema.name},
            {"group", schema.group},
            {"summary", schema.summary},
            {"inputs", tensors_json(schema.inputs)},
            {"outputs", tensors_json(schema.outputs)},
            {"params", Json::array()},
            {"example", example_command(schema)}};
  for (const ParamSchema& param : schema.params) {
    json["params"].push_back(
        {{"name", param.name},
         {"kind", name_of(param.kind)},
         {"required", param.required},
         {"default",
          param.default_value.empty() ? Json() : parse_param(schema, param.name, param.default_value)},
         {"choices", param.choices},
         {"help", param.help},
         {"pytorch", param.pytorch_note}});
  }
  for (const Api api : all_apis) json["types"][std::string(name_of(api))] = types_on(api, schema);
  return json;
}

std::string tensors_text(const std::vector<TensorSchema>& tensors) {
  TextTable table;
  for (const TensorSchema& tensor : tensors)
    table.add(
        {tensor.name + (tensor.repeats ? "..." : ""), (tensor.optional ? "Optional. " : "") + tensor.help});
  return table.text(2);
}

std::string params_text(const Console& console, const OperatorSchema& schema) {
  TextTable table;
  for (const ParamSchema& param : schema.params) {
    std::string kind = param.choices.empty() ? std::string(name_of(param.kind))
                                             : fmt::format("{}", fmt::join(param.choices, " | "));
    if (param.required) kind += "; required";
    if (!param.default_value.empty()) kind += "; default " + param.default_value;
    table.add({param.name, console.styled(Style::dim, kind)});
    table.add({"", param.help});
    if (!param.pytorch_note.empty())
      table.add({"", console.styled(Style::warning, "Note: ") + param.pytorch_note});
  }
  return schema.params.empty() ? "  None\n" : table.text(2);
}

void print_operator(const Console& console, const OperatorSchema& schema) {
  const auto section = [&](std::string_view title, const std::string& body) {
    console.write(fmt::format("\n{}\n{}", console.styled(Style::bold, title), body));
  };
  console.line(console.styled(Style::bold, schema.name) + ": " + schema.summary);
  const std::string literals =
      "  An input may be a literal, such as 2 or [0.5,1]; 'tensorop run --help' lists the forms.\n";
  section("Inputs", tensors_text(schema.inputs) + (schema.inputs.size() > 1 ? literals : ""));
  section("Outputs", tensors_text(schema.outputs));
  section("Parameters", params_text(console, schema));
  TextTable types;
  for (const Api api : all_apis)
    types.add({std::string(name_of(api)), fmt::format("{}", fmt::join(types_on(api, schema), " "))});
  section("Types",
          types.text(2) + "  On cl, 64-bit arithmetic depends on the device; 'tensorop devices' says.\n");
  section("Example", "  " + example_command(schema) + "\n");
}

void print_summaries(const Console& console) {
  TextTable table;
  std::string group;
  for (const OperatorSchema& schema : all_operators()) {
    if (std::exchange(group, schema.group) != schema.group) table.add({console.styled(Style::bold, group)});
    table.add({"  " + schema.name, schema.summary});
  }
  console.write(table.text());
}

void print_names(const Console& console) {
  constexpr std::size_t line_width = 64;
  std::vector<std::vector<std::string>> rows;
  std::string group;
  for (const OperatorSchema& schema : all_operators()) {
    if (std::exchange(group, schema.group) != schema.group) {
      rows.push_back({console.styled(Style::bold, group), schema.name});
    } else if (rows.back()[1].size() + schema.name.size() >= line_width) {
      rows.push_back({"", schema.name});
    } else {
      rows.back()[1] += " " + schema.name;
    }
  }
  TextTable table;
  for (const auto& row : rows) table.add(row);
  console.line(table.text() +
               "\n'tensorop ops OP' gives an operator's inputs, parameters and types, and an example.\n"
               "'tensorop ops --long' says in a line what each one does.");
}

Json all_operators_json() {
  Json list = Json::array();
  for (const OperatorSchema& schema : all_operators()) list.push_back(operator_json(schema));
  return list;
}

ExitCode describe_operators(const OpsArguments& arguments) {
  const Console console(stdout);
  const OperatorSchema* schema = arguments.op.empty() ? nullptr : &find_operator(arguments.op);
  if (arguments.markdown && (schema != nullptr || arguments.json)) {
    throw bad_input("--markdown gives the whole reference; found {} too, and wanted it alone",
                    schema != nullptr ? "an operator" : "--json");
  }
  if (arguments.markdown) {
    console.write(operator_reference(all_operators_json()));
  } else if (arguments.json) {
    print_json(console, schema != nullptr ? operator_json(*schema) : Json{{"ops", all_operators_json()}});
  } else if (schema != nullptr) {
    print_operator(console, *schema);
  } else if (arguments.summaries) {
    print_summaries(console);
  } else {
    print_names(console);
  }
  return ExitCode::ok;
}

}  // namespace

Command ops_command() {
  const auto state = std::make_shared<OpsArguments>();
  return {
      .name = "ops",
      .summary = "List the operators, or describe one",
      .examples = {"tensorop ops average_pool", "tensorop ops --json"},
      .options = {not_required(argument("OP", "The operator to describe", state->op, Completes::op)),
                  switch_option("--long", "List each operator with its summary", state->summaries),
                  switch_option("--markdown", "Write the reference page for all operators", state->markdown),
                  switch_option("--json", "Report as JSON", state->json)},
      .run = [state] { return describe_operators(*state); }};
}

}  // namespace tensorop

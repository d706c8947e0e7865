#include "report/ops_markdown.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <utility>
#include <vector>

namespace tensorop {
namespace {

using Words = std::vector<std::string>;

std::string escaped(const std::string& text) {
  std::string result;
  for (const char letter : text) {
    if (letter == '|' || letter == '*' || letter == '<') result += '\\';
    result += letter;
  }
  return result;
}

std::string contents(const Json& operators) {
  std::string text = "| Group | Operators |\n|---|---";
  std::string group;
  for (const Json& op : operators) {
    const auto own_group = op["group"].get<std::string>();
    if (std::exchange(group, own_group) != own_group)
      text += fmt::format("{}|\n| {} | ", text.ends_with('-') ? "" : " ", group);
    text += fmt::format("{0}[{1}](#{1})", text.ends_with(' ') ? "" : ", ", op["name"].get<std::string>());
  }
  return text + " |\n";
}

std::string tensor_rows(const Json& tensors, std::string_view role) {
  std::string text;
  for (const Json& tensor : tensors) {
    text += fmt::format("| `{}{}` | {}{} | {} |\n", tensor["name"].get<std::string>(),
                        tensor["repeats"] == true ? "..." : "", role,
                        tensor["optional"] == true ? ", optional" : "", escaped(tensor["help"]));
  }
  return text;
}

std::string param_row(const Json& param) {
  const auto choices = param["choices"].get<Words>();
  std::string kind =
      choices.empty() ? param["kind"].get<std::string>() : fmt::format("`{}`", fmt::join(choices, "`, `"));
  if (param["required"] == true) kind += "; required";
  const Json& default_value = param["default"];
  if (!default_value.is_null())
    kind += fmt::format("; default `{}`",
                        default_value.is_string() ? default_value.get<std::string>() : default_value.dump());
  const std::string note = param["pytorch"];
  return fmt::format("| `{}` | {} | {}{} |\n", param["name"].get<std::string>(), kind, escaped(param["help"]),
                     note.empty() ? "" : ". " + escaped(note));
}

std::string types_line(const Json& types) {
  const auto all = types["ref"].get<Words>();
  std::string text = fmt::format("Types: `{}`", fmt::join(all, " "));
  std::map<Words, Words> apis_lacking;
  for (const auto& api : types.items()) {
    const auto present = api.value().get<Words>();
    Words missing = all;
    std::erase_if(missing, [&](const std::string& type) { return std::ranges::count(present, type) > 0; });
    if (!missing.empty()) apis_lacking[missing].push_back(api.key());
  }
  for (const auto& [missing, apis] : apis_lacking)
    text += fmt::format("; on {}, not `{}`", fmt::join(apis, " and "), fmt::join(missing, " "));
  return text + ".\n";
}

}  // namespace

std::string operator_reference(const Json& operators) {
  std::string text =
      "# Operator reference\n\n"
      "`tensorop ops --markdown` writes this page from the operators' schemas. [Operators](operators.md) "
      "has\n"
      "the rules that a parameter list does not show, and [numerics](numerics.md) the accuracy.\n\n" +
      contents(operators);
  std::string group;
  for (const Json& op : operators) {
    const auto own_group = op["group"].get<std::string>();
    if (std::exchange(group, own_group) != own_group) text += "\n## " + group + "\n";
    text += fmt::format("\n### {}\n\n{}. {}\n| Name | Kind | Meaning |\n|---|---|---|\n",
                        op["name"].get<std::string>(), escaped(op["summary"]), types_line(op["types"]));
    text += tensor_rows(op["inputs"], "input") + tensor_rows(op["outputs"], "output");
    for (const Json& param : op["params"]) text += param_row(param);
    text += fmt::format("\n```sh\n{}\n```\n", op["example"].get<std::string>());
  }
  return text;
}

}  // namespace tensorop

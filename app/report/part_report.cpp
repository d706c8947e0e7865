#include "report/part_report.hpp"

#include <nlohmann/json.hpp>

#include "report/report.hpp"

namespace tensorop {

Json part_json(const PartSummary& part) {
  const auto ends_json = [](const std::vector<PartSummary::End>& ends) {
    Json list = Json::array();
    for (const auto& [name, info] : ends) {
      list.push_back({{"name", name},
                      {"dtype", info.absent ? Json() : Json(name_of(info.dtype))},
                      {"shape", info.absent ? Json() : Json(info.shape)}});
    }
    return list;
  };
  Json nodes = Json::array();
  for (const FileNode* node : part.nodes) nodes.push_back(node->name);
  return {{"folder", part.folder.string()},
          {"nodes", nodes},
          {"inputs", ends_json(part.inputs)},
          {"outputs", ends_json(part.outputs)}};
}

void print_part(const Console& console, const PartSummary& part) {
  const auto end_text = [](const PartSummary::End& end) {
    return fmt::format("{}: {}", printable(end.name, 200),
                       end.info.absent ? "no single tensor" : describe(end.info));
  };
  print_field(console, "wrote",
              fmt::format("{}: model.onnx of {}, and test_data_set_0", part.folder.string(),
                          counted(std::ssize(part.nodes), "node")));
  print_fields(console, "node", part.nodes, [](const FileNode* node) {
    const std::string& module = node->parsed->module;
    return fmt::format("{} ({}{})", printable(node->name, 200), printable(node->parsed->op_type),
                       module.empty() ? "" : ", in " + printable(module, 200));
  });
  print_fields(console, "input", part.inputs, end_text);
  print_fields(console, "output", part.outputs, end_text);
}

}  // namespace tensorop

#include "model/model.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "io/formats/file_kind.hpp"
#include "model/importer.hpp"
#include "tensor/text.hpp"

namespace tensorop {

std::string describe(const Port& port) {
  if (!port.unsupported.empty()) return port.unsupported;
  if (port.is_optional || port.is_sequence) {
    Port inner = port;
    (port.is_optional ? inner.is_optional : inner.is_sequence) = false;
    return (port.is_optional ? "optional " : "sequence of ") + describe(inner);
  }
  const std::string_view type = port.dtype ? name_of(*port.dtype) : "any type";
  if (!port.shape) return fmt::format("{} of any shape", type);
  Shape fixed;
  std::vector<std::string> extents;
  for (const DeclaredExtent& extent : *port.shape) {
    if (extent.size) fixed.push_back(*extent.size);
    extents.push_back(extent.size             ? std::to_string(*extent.size)
                      : extent.symbol.empty() ? "?"
                                              : printable(extent.symbol));
  }
  if (fixed.size() == extents.size()) return fmt::format("{} {}", type, format_shape(fixed));
  return fmt::format("{} [{}]", type, fmt::join(extents, ", "));
}

std::string describe(const Node& node) {
  return fmt::format("node '{}' ({})", printable(node.name, 200), printable(node.full_type()));
}

std::string describe(const UnsupportedNodes& group) {
  if (group.nodes.empty()) return group.what;
  const std::string first = printable(group.nodes.front(), 200);
  if (group.nodes.size() == 1) return fmt::format("{}, in node '{}'", group.what, first);
  return fmt::format("{}, in {} nodes such as '{}'", group.what, group.nodes.size(), first);
}

std::vector<Port> Model::required_inputs() const {
  std::vector<Port> required = graph.inputs;
  std::erase_if(required, [&](const Port& port) { return values[port.slot].initializer.has_value(); });
  return required;
}

Slot Model::slot_of(const std::string& name) const {
  if (const auto found = slots.find(name); found != slots.end()) return found->second;
  std::vector<std::string> names;
  for (const auto& [known, slot] : slots) names.push_back(printable(known, 200));
  throw bad_input("{} has no value '{}'; did you mean '{}'?", path, printable(name, 200),
                  nearest_name(printable(name, 200), names));
}

Model load_model(const std::filesystem::path& path) {
  const auto file = std::make_shared<InputFile>(path);
  if (file->size() == 0) throw bad_input("{} is empty (0 bytes), where a model is needed", file->name());
  if (const auto format = foreign_model_format(file->prefix(8)))
    throw bad_input("{} is {}, which tensorop does not read; give it as an ONNX model", file->name(),
                    *format);
  const FileKind kind = recognise(*file);
  if (kind != FileKind::onnx_model) {
    throw bad_input(
        "{} is no ONNX model: it holds {}", file->name(),
        kind == FileKind::npz ? "a zip archive, as torch.save writes; use torch.onnx.export" : "a tensor");
  }
  OnnxFile onnx(file);
  Model model = import_model(onnx::parse_model(onnx), file->name());
  model.files = onnx.files();
  return model;
}

bool names_a_model(const std::string& text) {
  std::error_code error;
  // In "a.onnx:b.onnx" the second is an initialiser's name.
  const std::string ending = fold_name(std::filesystem::path(text).extension().string());
  const bool is_foreign = ending == ".tflite" || ending == ".gguf" || ending == ".ort";
  return (is_onnx_name(text) || is_foreign) && !std::filesystem::is_directory(text, error) &&
         source_file(text) == text;
}

std::vector<const Node*> all_nodes(const Graph& graph) {
  std::vector<const Node*> nodes;
  for (const Node& node : graph.nodes) {
    nodes.push_back(&node);
    for (const auto& [name, inner] : node.graphs)
      std::ranges::copy(all_nodes(*inner), std::back_inserter(nodes));
  }
  return nodes;
}

std::vector<const Node*> makers_in(const Model& model) {
  std::vector<const Node*> makers(model.values.size());
  for (const Node* node : all_nodes(model.graph)) {
    for (const Slot slot : node->outputs) {
      if (slot != no_slot) makers[slot] = node;
    }
  }
  return makers;
}

std::vector<UnsupportedNodes> unsupported_nodes_in(const Model& model) {
  std::vector<UnsupportedNodes> groups;
  std::map<std::string, std::size_t> place;
  const auto group_for = [&](const std::string& what) -> UnsupportedNodes& {
    const auto [entry, is_new] = place.try_emplace(what, groups.size());
    return is_new ? groups.emplace_back(UnsupportedNodes{what}) : groups[entry->second];
  };
  for (const Node* node : all_nodes(model.graph)) {
    if (!node->unsupported.empty()) group_for(node->unsupported).nodes.push_back(node->name);
  }
  for (const auto* ports : {&model.graph.inputs, &model.graph.outputs}) {
    for (const Port& port : *ports) {
      const std::string& type = model.values[port.slot].unsupported;
      if (!type.empty()) group_for("the type " + type);
    }
  }
  return groups;
}

void require_runnable(const Model& model) {
  std::string list;
  for (const UnsupportedNodes& group : unsupported_nodes_in(model)) list += "\n  " + describe(group);
  if (!list.empty()) throw unsupported("{} has what tensorop cannot run:{}", model.path, list);
}

}  // namespace tensorop

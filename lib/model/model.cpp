#include "model/model.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "io/formats/file_kind.hpp"
#include "tensor/text.hpp"

namespace tensorop {

bool fits_declared(std::span<const DeclaredExtent> declared, const Shape& shape) {
  return std::ranges::equal(declared, shape, [](const DeclaredExtent& extent, std::int64_t size) {
    return extent.size.value_or(size) == size;
  });
}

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
  return fmt::format("node '{}' ({}{})", printable(node.name, 200), printable(node.full_type()),
                     node.module.empty() ? "" : ", in " + printable(node.module, 200));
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

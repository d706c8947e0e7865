#include "model/model_file.hpp"

#include <algorithm>

#include "io/formats/file_kind.hpp"
#include "model/importer.hpp"
#include "model/node_order.hpp"

namespace tensorop {
namespace {

OnnxFile open_model_file(const std::filesystem::path& path) {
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
  return OnnxFile(file);
}

// Runtimes take nodes in any order, but ONNX's checker does not.
void sort_file_nodes(FileBody& body) {
  std::unordered_map<Slot, std::size_t> makers;
  for (std::size_t place = 0; place < body.nodes.size(); ++place) {
    for (const Slot slot : body.nodes[place].outputs) makers.try_emplace(slot, place);
  }
  makers.erase(no_slot);
  std::vector<std::vector<std::size_t>> feeders;
  for (const FileNode& node : body.nodes) {
    std::vector<Slot> read = node.inputs;
    if (node.node != nullptr) std::ranges::copy(node.node->captures, std::back_inserter(read));
    std::erase_if(read, [&](Slot slot) { return !makers.contains(slot) || makers[slot] == feeders.size(); });
    std::ranges::transform(read, std::back_inserter(feeders.emplace_back()),
                           [&](Slot slot) { return makers[slot]; });
  }
  const std::vector<std::size_t> order = running_order(feeders);
  if (order.size() < body.nodes.size()) return;
  std::vector<FileNode> sorted;
  sorted.reserve(order.size());
  for (const std::size_t place : order) sorted.push_back(std::move(body.nodes[place]));
  body.nodes = std::move(sorted);
}

void link_nodes(FileBody& body, const std::unordered_map<std::string_view, const Node*>& by_name) {
  for (FileNode& node : body.nodes) {
    if (node.function) link_nodes(*node.function, by_name);
    if (!node.function) node.node = by_name.at(node.name);
    for (const auto& [name, graph] : node.graphs) link_nodes(*graph, by_name);
  }
  sort_file_nodes(body);
}

}  // namespace

void for_each_within(const FileNode& node, const std::function<void(const FileNode&)>& use) {
  use(node);
  const auto enter = [&](const FileBody& body) {
    for (const FileNode& inner : body.nodes) for_each_within(inner, use);
  };
  if (node.function) enter(*node.function);
  for (const auto& [name, graph] : node.graphs) enter(*graph);
}

Model load_model(const std::filesystem::path& path) {
  OnnxFile onnx = open_model_file(path);
  return import_model(onnx::parse_model(onnx), onnx);
}

ModelFile::ModelFile(const std::filesystem::path& path) : ModelFile(open_model_file(path)) {}

ModelFile::ModelFile(OnnxFile onnx)
    : onnx_(std::make_unique<OnnxFile>(std::move(onnx))),
      parsed_(onnx::parse_model(*onnx_)),
      model_(import_model(parsed_, *onnx_, &main_)) {
  std::unordered_map<std::string_view, const Node*> by_name;
  for (const Node* node : all_nodes(model_.graph)) by_name[node->name] = node;
  link_nodes(main_, by_name);
}

}  // namespace tensorop

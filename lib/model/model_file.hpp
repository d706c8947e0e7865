#pragma once

// A model together with its file's own structure, from which another file can be written.

#include <unordered_map>

#include "model/onnx_messages.hpp"

namespace tensorop {

struct FileBody;

/// A node as the file has it, so a call of a function is one.
struct FileNode {
  const onnx::Node* parsed = nullptr;
  std::string name;
  const Node* node = nullptr;  ///< Null for a call.
  std::vector<Slot> inputs;
  std::vector<Slot> outputs;
  std::map<std::string_view, std::shared_ptr<FileBody>> graphs;
  std::shared_ptr<FileBody> function;
};

/// A graph, or one call's use of a function.
struct FileBody {
  std::vector<FileNode> nodes;                       ///< In the file's order, where that runs.
  std::unordered_map<std::string_view, Slot> slots;  ///< Of the names that it defines.
};

/// The node, and all in its function or its subgraphs.
void for_each_within(const FileNode& node, const std::function<void(const FileNode&)>& use);

class ModelFile {
 public:
  /// As load_model.
  explicit ModelFile(const std::filesystem::path& path);
  explicit ModelFile(OnnxFile onnx);
  ModelFile(const ModelFile&) = delete;
  ModelFile& operator=(const ModelFile&) = delete;

  [[nodiscard]] OnnxFile& onnx() const { return *onnx_; }
  [[nodiscard]] const onnx::Model& parsed() const { return parsed_; }
  [[nodiscard]] const FileBody& main() const { return main_; }
  [[nodiscard]] const Model& model() const { return model_; }

 private:
  std::unique_ptr<OnnxFile> onnx_;
  onnx::Model parsed_;
  FileBody main_;
  Model model_;
};

}  // namespace tensorop

#pragma once

#include "editing/model_parts.hpp"
#include "editing/model_writer.hpp"
#include "editing/symbolic_shapes.hpp"

namespace tensorop {

/// The values at a part's ends. They differ where a run went on from a golden.
struct PartValues {
  std::unordered_map<Slot, ModelValue> read;
  std::unordered_map<Slot, ModelValue> made;
};

/// The files of one of ONNX's test folders, by their paths within it.
using FolderFiles = std::vector<std::pair<std::filesystem::path, ProtoMessage>>;

/// Makes parts of a model into models of their own.
class PartWriter {
 public:
  /// The parts must outlive this.
  PartWriter(const ModelParts& parts, const ModelInputs& inputs);

  [[nodiscard]] FolderFiles test_folder(const ModelPart& part, const PartValues& values,
                                        std::int64_t most_bytes = max_message_bytes) const;

 private:
  struct Declaration {
    Port port;
    std::string_view message;
  };

  [[nodiscard]] const std::string& name_of(Slot slot) const;
  [[nodiscard]] const Declaration* declared(Slot slot) const;
  [[nodiscard]] ProtoMessage port(Slot slot, const ModelValue& held) const;
  [[nodiscard]] ProtoMessage data(Slot slot, const ModelValue& held) const;
  void add_initializers(ModelWriter& writer, const ModelPart& part, const PartValues& values,
                        ProtoMessage& graph) const;
  ProtoMessage model(ModelWriter& writer, const ModelPart& part, const PartValues& values) const;

  const ModelParts& parts_;
  SymbolicShapes shapes_;
  std::unordered_map<Slot, Declaration> declarations_;
};

}  // namespace tensorop

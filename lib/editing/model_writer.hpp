#pragma once

// Making one ONNX file from another. A field that is not edited is copied, so that names, metadata and what
// later versions of ONNX add all stay.

#include "editing/onnx_fields.hpp"
#include "io/formats/proto_message.hpp"
#include "io/formats/protobuf.hpp"
#include "model/model_file.hpp"

namespace tensorop {

/// No reader takes a longer message.
inline constexpr std::int64_t max_message_bytes = INT32_MAX;

class ModelWriter {
 public:
  /// Says whether it has dealt with a field, or an attribute, which is otherwise copied.
  using FieldEdit = std::function<bool(Field& field, ProtoMessage& into)>;
  using AttributeEdit = std::function<bool(std::string_view name, ProtoMessage& node)>;
  using GraphEdit = std::function<ProtoMessage(std::string_view attribute, const onnx::Graph& graph)>;

  /// With a `location`, large tensors go to the external data of that name.
  ModelWriter(const ModelFile& file, std::optional<std::string> location)
      : file_(file), location_(std::move(location)) {}

  [[nodiscard]] const ModelFile& file() const { return file_; }
  [[nodiscard]] const ProtoMessage& external_data() const { return data_; }

  [[nodiscard]] ProtoMessage edited(std::string_view message, const FieldEdit& edit) const;
  /// The text of a message's first field, which for most is the name.
  [[nodiscard]] std::string_view name_in(std::string_view message) const;

  /// `original` is a message whose other fields it keeps.
  ProtoMessage tensor(const TensorSource& source, std::string_view name, std::string_view original = {});
  ProtoMessage tensor(const OnnxTensor& own);
  ProtoMessage node(const onnx::Node& own, const FieldEdit& fields = {}, const AttributeEdit& attributes = {},
                    const GraphEdit& graphs = {});
  ProtoMessage graph(const onnx::Graph& own);
  ProtoMessage function(const onnx::Function& own);
  /// The file's model, with these in place of its own.
  [[nodiscard]] ProtoMessage model(const ProtoMessage& graph, std::span<const ProtoMessage> functions) const;

 private:
  const ModelFile& file_;
  std::optional<std::string> location_;
  ProtoMessage data_;
};

/// For a field of a graph.
inline bool holds_nodes_or_tensors(std::uint32_t field) {
  return field == onnx::graph_field::node || field == onnx::graph_field::initializer ||
         field == onnx::graph_field::sparse_initializer;
}

/// A tensor that holds its data.
ProtoMessage tensor_message(const TensorSource& source, std::string_view name);

struct WrittenModel {
  ProtoMessage model;
  ProtoMessage external_data;  ///< Empty unless the model would be too long with its tensors.
};

/// "model.onnx.data".
std::string external_data_name(const std::filesystem::path& model);

/// Has `make` make the model that is to lie at `path`: once, or again if it needs external data.
WrittenModel write_model(const ModelFile& file, const std::filesystem::path& path,
                         const std::function<ProtoMessage(ModelWriter&)>& make,
                         std::int64_t most_bytes = max_message_bytes);

}  // namespace tensorop

#include "editing/model_writer.hpp"

#include "tensor/text.hpp"

namespace tensorop {
namespace {

ProtoMessage tensor_header(const TensorInfo& info, std::string_view name) {
  ProtoMessage header;
  for (const std::int64_t extent : info.shape) header.add(dims_field, extent);
  header.add(data_type_field, traits_of(info.dtype).onnx_number);
  if (!name.empty()) header.add(name_field, name);
  return header;
}

}  // namespace

ProtoMessage tensor_message(const TensorSource& source, std::string_view name) {
  return tensor_header(source.info, name).add(raw_data_field, ProtoMessage().append(source));
}

ProtoMessage ModelWriter::edited(std::string_view message, const FieldEdit& edit) const {
  ProtoMessage result;
  for_each_field(message, file_.model().path, [&](Field& field) {
    if (!edit(field, result)) result.append(field.encoded());
  });
  return result;
}

std::string_view ModelWriter::name_in(std::string_view message) const {
  std::string_view name;
  for_each_field(message, file_.model().path, [&](Field& field) {
    if (field.number() == 1) name = field.bytes();
  });
  return name;
}

ProtoMessage ModelWriter::tensor(const TensorSource& source, std::string_view name,
                                 std::string_view original) {
  // Shape inference reads small tensors, and runtimes map large ones by whole pages.
  constexpr std::int64_t least_external = 1024;
  constexpr std::int64_t page = 4096;
  const std::int64_t length = source.info.packed_bytes();
  const bool is_external = location_ && length >= least_external;
  ProtoMessage result = is_external ? tensor_header(source.info, name) : tensor_message(source, name);
  if (is_external) {
    data_.append(std::string(-data_.size() & (page - 1), 0));
    for (const auto& [key, value] : {std::pair("location", *location_),
                                     {"offset", std::to_string(data_.size())},
                                     {"length", std::to_string(length)}})
      result.add(external_data_field, ProtoMessage().add(1, key).add(2, value));
    result.add(data_location_field, 1);
    data_.append(source);
  }
  for_each_field(original, source.name, [&](Field& field) {
    const std::uint32_t number = field.number();
    if (number > uint64_data_field && number != external_data_field && number != data_location_field)
      result.append(field.encoded());
  });
  return result;
}

ProtoMessage ModelWriter::tensor(const OnnxTensor& own) {
  if (own.unsupported.empty()) return tensor(own.source, own.key, own.message);
  bool is_whole = !own.message.empty();
  const ProtoMessage copy = edited(own.message, [&](Field& field, ProtoMessage&) {
    is_whole = is_whole && field.number() != external_data_field;
    return false;
  });
  if (is_whole) return copy;
  throw unsupported("{} has the type {}, and is sparse or external", own.source.name, own.unsupported);
}

ProtoMessage ModelWriter::node(const onnx::Node& own, const FieldEdit& fields,
                               const AttributeEdit& attributes, const GraphEdit& graphs) {
  return edited(own.message, [&](Field& field, ProtoMessage& into) {
    if (field.number() != onnx::node_field::attribute) return fields && fields(field, into);
    const std::string_view message = field.bytes();
    const std::string_view name = name_in(message);
    if (attributes && attributes(name, into)) return true;
    const onnx::Attribute& attribute = own.attributes.at(name);
    into.add(onnx::node_field::attribute, edited(message, [&](Field& part, ProtoMessage& copy) {
               const bool is_tensor = part.number() == onnx::attribute_field::tensor && attribute.tensor;
               const bool is_graph = part.number() == onnx::attribute_field::graph && attribute.graph;
               if (is_tensor) copy.add(part.number(), tensor(*attribute.tensor));
               if (is_graph)
                 copy.add(part.number(), graphs ? graphs(name, *attribute.graph) : graph(*attribute.graph));
               return is_tensor || is_graph;
             }));
    return true;
  });
}

ProtoMessage ModelWriter::graph(const onnx::Graph& own) {
  ProtoMessage result =
      edited(own.message, [](Field& field, ProtoMessage&) { return holds_nodes_or_tensors(field.number()); });
  for (const onnx::Node& member : own.nodes) result.add(onnx::graph_field::node, node(member));
  for (const OnnxTensor& weights : own.initializers)
    result.add(onnx::graph_field::initializer, tensor(weights));
  return result;
}

ProtoMessage ModelWriter::function(const onnx::Function& own) {
  ProtoMessage result = edited(
      own.message, [](Field& field, ProtoMessage&) { return field.number() == onnx::function_field::node; });
  for (const onnx::Node& member : own.nodes) result.add(onnx::function_field::node, node(member));
  return result;
}

ProtoMessage ModelWriter::model(const ProtoMessage& graph, std::span<const ProtoMessage> functions) const {
  ProtoMessage result = edited(file_.onnx().bytes(), [&](Field& field, ProtoMessage& into) {
    const std::uint32_t number = field.number();
    if (number == onnx::model_field::graph) into.add(number, graph);
    // A training step is of the graph as it was.
    return number == onnx::model_field::graph || number == onnx::model_field::function ||
           number == onnx::model_field::training_info;
  });
  for (const ProtoMessage& one : functions) result.add(onnx::model_field::function, one);
  return result;
}

std::string external_data_name(const std::filesystem::path& model) {
  return model.filename().string() + ".data";
}

WrittenModel write_model(const ModelFile& file, const std::filesystem::path& path,
                         const std::function<ProtoMessage(ModelWriter&)>& make, std::int64_t most_bytes) {
  ModelWriter whole(file, std::nullopt);
  if (ProtoMessage model = make(whole); model.size() <= most_bytes) return {std::move(model)};
  ModelWriter apart(file, external_data_name(path));
  ProtoMessage model = make(apart);
  if (model.size() > max_message_bytes)
    throw unsupported("{} would take {} even without its weights", path.string(), format_bytes(model.size()));
  return {std::move(model), apart.external_data()};
}

}  // namespace tensorop

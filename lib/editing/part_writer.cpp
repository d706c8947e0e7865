#include "editing/part_writer.hpp"

#include <unordered_set>

#include "tensor/text.hpp"

namespace tensorop {
namespace {

TensorSource as_source(const Value& value, const std::string& name) {
  const TensorReader reader = value.reader();
  return {.name = name,
          .info = value.info(),
          .load = [reader] { return reader.read_all(); },
          .elements = reader.store()};
}

ProtoMessage tensor_type(DType type, const std::optional<std::vector<DeclaredExtent>>& extents) {
  ProtoMessage tensor;
  tensor.add(onnx::type_field::element, traits_of(type).onnx_number);
  ProtoMessage shape;
  for (const DeclaredExtent& extent : extents.value_or(std::vector<DeclaredExtent>())) {
    ProtoMessage axis;
    if (extent.size) axis.add(onnx::shape_field::size, *extent.size);
    if (!extent.symbol.empty()) axis.add(onnx::shape_field::symbol, extent.symbol);
    shape.add(onnx::shape_field::axis, axis);
  }
  if (extents) tensor.add(onnx::type_field::shape, shape);
  return ProtoMessage().add(onnx::type_field::tensor, tensor);
}

/// Tools leave declarations behind that no longer hold.
bool describes(const Port& port, const ModelValue& held) {
  if (port.is_sequence || port.is_optional) return true;
  const TensorInfo& info = held.value.info();
  return port.dtype == info.dtype && port.shape && fits_declared(*port.shape, info.shape);
}

}  // namespace

PartWriter::PartWriter(const ModelParts& parts, const ModelInputs& inputs)
    : parts_(parts), shapes_(parts.file().model(), inputs) {
  const ModelFile& file = parts.file();
  for_each_field(file.parsed().graph.message, file.model().path, [&](Field& field) {
    const std::uint32_t number = field.number();
    if (number < onnx::graph_field::input || number > onnx::graph_field::value_info) return;
    const std::string_view message = field.bytes();
    const Port port = onnx::parse_port(file.onnx(), message);
    if (const auto found = file.main().slots.find(port.name); found != file.main().slots.end())
      declarations_.try_emplace(found->second, Declaration{port, message});
  });
}

const std::string& PartWriter::name_of(Slot slot) const {
  return parts_.file().model().values[slot].name;
}

const PartWriter::Declaration* PartWriter::declared(Slot slot) const {
  const auto found = declarations_.find(slot);
  return found == declarations_.end() ? nullptr : &found->second;
}

ProtoMessage PartWriter::port(Slot slot, const ModelValue& held) const {
  if (const Declaration* own = declared(slot); own != nullptr && describes(own->port, held))
    return ProtoMessage().append(own->message);
  if (held.is_absent())
    throw unsupported("a part cannot end at '{}', which is optional and undeclared",
                      printable(name_of(slot), 200));
  ProtoMessage result;
  result.add(onnx::value_field::name, name_of(slot));
  const TensorInfo& info = held.value.info();
  if (!held.elements)
    return result.add(onnx::value_field::type, tensor_type(info.dtype, shapes_.of(slot, info.shape)));
  const DType type = held.length > 0 ? held.elements->front().value.info().dtype : DType::f32;
  const ProtoMessage sequence =
      ProtoMessage().add(onnx::type_field::element, tensor_type(type, std::nullopt));
  return result.add(onnx::value_field::type, ProtoMessage().add(onnx::type_field::sequence, sequence));
}

ProtoMessage PartWriter::data(Slot slot, const ModelValue& held) const {
  namespace holder = onnx::holder_field;
  const std::string& name = name_of(slot);
  const auto holding = [&](std::int64_t kind) {
    return ProtoMessage().add(holder::name, name).add(holder::kind, kind);
  };
  ProtoMessage content = held.value.info().absent ? holding(holder::holds_tensors)
                                                  : tensor_message(as_source(held.value, name), name);
  for (std::size_t i = 0; i < held.length; ++i)
    content.add(holder::tensor, tensor_message(as_source(held.elements->at(i).value, name), ""));
  if (content.size() > max_message_bytes) {
    throw unsupported("'{}' takes {}, and a .pb file holds at most 2 GiB", printable(name, 200),
                      format_bytes(content.size()));
  }
  const Declaration* own = declared(slot);
  if (own == nullptr || !own->port.is_optional) return content;
  const bool is_sequence = own->port.is_sequence;
  ProtoMessage optional = holding(is_sequence ? holder::holds_sequences : holder::holds_tensors);
  return held.is_absent() ? optional : optional.add(is_sequence ? holder::sequence : holder::tensor, content);
}

void PartWriter::add_initializers(ModelWriter& writer, const ModelPart& part, const PartValues& values,
                                  ProtoMessage& graph) const {
  const ModelFile& file = parts_.file();
  const auto add = [&](const ProtoMessage& tensor, Slot slot, const TensorInfo& info) {
    graph.add(onnx::graph_field::initializer, tensor);
    if (file.parsed().ir_version < onnx::ir_with_bare_initializers)
      graph.add(onnx::graph_field::input, port(slot, {placeholder(info)}));
  };
  std::unordered_set<Slot> read;
  for (const std::size_t place : part.nodes)
    read.insert(parts_.reads(place).begin(), parts_.reads(place).end());
  for (const Slot slot : part.inputs) read.erase(slot);
  for (const OnnxTensor& own : file.parsed().graph.initializers) {
    const Slot slot = file.main().slots.at(own.key);
    if (read.contains(slot)) add(writer.tensor(own), slot, own.source.info);
  }
  for (const Slot slot : part.folded) {
    const Value& value = values.read.at(slot).value;
    add(writer.tensor(as_source(value, name_of(slot)), name_of(slot)), slot, value.info());
  }
}

ProtoMessage PartWriter::model(ModelWriter& writer, const ModelPart& part, const PartValues& values) const {
  const onnx::Model& parsed = parts_.file().parsed();
  ProtoMessage graph = writer.edited(parsed.graph.message, [](Field& field, ProtoMessage&) {
    const std::uint32_t number = field.number();
    return holds_nodes_or_tensors(number) ||
           (number >= onnx::graph_field::input && number <= onnx::graph_field::quantization_annotation);
  });
  const std::unordered_set<Slot> outputs(part.outputs.begin(), part.outputs.end());
  std::set<onnx::FunctionKey> called;
  for (const std::size_t place : part.nodes) {
    const FileNode& node = parts_.node(place);
    graph.add(onnx::graph_field::node, writer.node(*node.parsed));
    for_each_within(node, [&](const FileNode& inner) {
      if (inner.function) called.insert(onnx::function_key(*inner.parsed));
    });
    for (const Slot slot : node.outputs) {
      if (declared(slot) != nullptr && !outputs.contains(slot))
        graph.add(onnx::graph_field::value_info, declared(slot)->message);
    }
  }
  for (const Slot slot : part.inputs) graph.add(onnx::graph_field::input, port(slot, values.read.at(slot)));
  for (const Slot slot : part.outputs) graph.add(onnx::graph_field::output, port(slot, values.made.at(slot)));
  add_initializers(writer, part, values, graph);
  std::vector<ProtoMessage> functions;
  for (const onnx::FunctionKey& key : called) functions.push_back(writer.function(parsed.functions.at(key)));
  return writer.model(graph, functions);
}

FolderFiles PartWriter::test_folder(const ModelPart& part, const PartValues& values,
                                    std::int64_t most_bytes) const {
  const std::filesystem::path path = "model.onnx";
  WrittenModel written = write_model(
      parts_.file(), path, [&](ModelWriter& writer) { return model(writer, part, values); }, most_bytes);
  FolderFiles files;
  for (const Slot& slot : part.inputs)
    files.emplace_back(fmt::format("test_data_set_0/input_{}.pb", &slot - part.inputs.data()),
                       data(slot, values.read.at(slot)));
  for (const Slot& slot : part.outputs)
    files.emplace_back(fmt::format("test_data_set_0/output_{}.pb", &slot - part.outputs.data()),
                       data(slot, values.made.at(slot)));
  if (written.external_data.size() > 0)
    files.emplace_back(external_data_name(path), std::move(written.external_data));
  files.emplace_back(path, std::move(written.model));
  return files;
}

}  // namespace tensorop

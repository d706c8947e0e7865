#include <doctest/doctest.h>

#include "editing/test_folder_writer.hpp"
#include "testing/support/test_folder.hpp"

namespace tensorop {
namespace {

Tensor counting(const TensorInfo& info) {
  Tensor tensor(info);
  for (std::int64_t i = 0; i < tensor.elements(); ++i) tensor.set_bits(i, static_cast<Bits>(7 * i + 1));
  return tensor;
}

bool is_same(const Tensor& one, const Tensor& other) {
  return one.info() == other.info() && std::ranges::equal(one.bytes(), other.bytes());
}

/// Each tensor goes through an Identity, to an output.
void write_model_of(const std::filesystem::path& path, const std::map<std::string, Tensor>& weights,
                    Spool& spool) {
  ProtoMessage graph;
  for (const auto& [name, tensor] : weights) {
    const TensorSource source{.info = tensor.info(), .load = [own = tensor] { return own; }};
    graph.add(onnx::graph_field::initializer, tensor_message(source, name))
        .add(onnx::graph_field::output, ProtoMessage().add(onnx::value_field::name, name + "_out"))
        .add(onnx::graph_field::node, ProtoMessage()
                                          .add(onnx::node_field::input, name)
                                          .add(onnx::node_field::output, name + "_out")
                                          .add(onnx::node_field::op_type, "Identity"));
  }
  OutputFile file(path.string());
  ProtoMessage()
      .add(1, 10)
      .add(6, "a doc string")
      .add(onnx::model_field::graph, graph)
      .add(8, ProtoMessage().add(2, 21))
      .write_to(file, spool);
  file.commit();
}

TEST_CASE("a model that is too long for one file moves its large tensors to external data") {
  const TestFolder folder;
  const std::filesystem::path& root = folder.path();
  Spool spool(INT64_MAX);
  const std::map<std::string, Tensor> weights{{"small", counting({DType::i64, {3}})},
                                              {"large", counting({DType::u16, {3, 999}})},
                                              {"packed", counting({DType::i4, {4001}})}};
  write_model_of(root / "given.onnx", weights, spool);
  const ModelFile file(root / "given.onnx");
  const ModelParts parts(file, {});
  PartValues values;
  for (const auto& [name, tensor] : weights)
    values.made.emplace(parts.slot_of(name + "_out"), ModelValue{tensor});

  for (const bool is_too_long : {true, false}) {
    const FolderFiles files =
        PartWriter(parts, {}).test_folder(parts.part_of({0, 1, 2}), values, is_too_long ? 4000 : 20000);
    write_test_folder(root / "part", files, spool);
    CHECK(exists(root / "part/model.onnx.data") == is_too_long);
    CHECK((file_size(root / "part/model.onnx") < 1000) == is_too_long);
    const ModelFile written(root / "part/model.onnx");
    CHECK(written.onnx().bytes().find("a doc string") != std::string_view::npos);
    for (const auto& [name, tensor] : weights)
      CHECK(
          is_same(written.model().values[written.model().slot_of(name)].initializer.value().load(), tensor));
  }
}

}  // namespace
}  // namespace tensorop

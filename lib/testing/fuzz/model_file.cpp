// The contents of a model: its messages, the importer, and each node's way to an operation.

#include <algorithm>
#include <fstream>

#include "../support/test_folder.hpp"
#include "model/inferred_shapes.hpp"

namespace tensorop {
namespace {

// A sparse tensor may rightly ask for more memory than the fuzzer allows.
bool has_large_constant(const Model& model) {
  const auto is_large = [](const TensorSource& source) { return source.info.bytes() > 1 << 16; };
  for (const Node* node : all_nodes(model.graph)) {
    if (std::ranges::any_of(node->tensors, [&](const auto& named) { return is_large(named.second); }))
      return true;
  }
  return std::ranges::any_of(model.values, [&](const ValueInfo& value) {
    return value.initializer && is_large(*value.initializer);
  });
}

void look_through(const Model& model) {
  unsupported_nodes_in(model);
  if (has_large_constant(model)) return;
  Spool spool(INT64_MAX);
  Interpreter interpreter(model, spool, 0);
  for (const Port& port : model.required_inputs()) {
    TensorInfo info{port.dtype.value_or(DType::f32)};
    for (const DeclaredExtent& extent : port.shape.value_or(std::vector<DeclaredExtent>(2)))
      info.shape.push_back(extent.size.value_or(2));
    check_shape(info, describe(port));
    interpreter.set_input(port.slot, {placeholder(info)});
  }
  infer_shapes(model, interpreter);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  // A model is known by its name, and may have data beside it.
  static const TestFolder folder;
  std::ofstream(folder.path() / "e.bin") << "external";
  const std::filesystem::path path = folder.path() / "model.onnx";
  std::ofstream(path).write(reinterpret_cast<const char*>(data), static_cast<std::streamsize>(size));
  try {
    look_through(load_model(path));
  } catch (const Error& error) {
    if (error.code() != ExitCode::bad_input && error.code() != ExitCode::unsupported) throw;
  }
  return 0;
}

}  // namespace tensorop

#include "editing/symbolic_shapes.hpp"

namespace tensorop {
namespace {

std::int64_t doubled(std::int64_t extent) {
  return std::max<std::int64_t>(2 * extent, 1);
}

/// An extent that is free but has no symbol counts as the symbol "".
ModelTrace trace_with(const Model& model, const ModelInputs& inputs,
                      const std::optional<std::string>& symbol) {
  std::vector<TensorReader> placeholders;
  for (const ModelInputs::Input& input : inputs.inputs) {
    TensorInfo info = input.source.info;
    const std::vector<DeclaredExtent> declared = input.port.shape.value_or(std::vector<DeclaredExtent>());
    for (std::size_t axis = 0; axis < std::min(declared.size(), info.shape.size()); ++axis) {
      if (!declared[axis].size && declared[axis].symbol == symbol)
        info.shape[axis] = doubled(info.shape[axis]);
    }
    placeholders.emplace_back(info, nullptr);
  }
  Spool spool(INT64_MAX);
  ModelTrace trace(model);
  trace.infer(start_interpreter(model, inputs, placeholders, spool));
  return trace;
}

}  // namespace

SymbolicShapes::SymbolicShapes(const Model& model, const ModelInputs& inputs)
    : given_(trace_with(model, inputs, std::nullopt)) {
  constexpr std::size_t most_symbols = 16;
  std::map<std::string, std::int64_t> extents;
  for (const ModelInputs::Input& input : inputs.inputs) {
    const Shape& shape = input.source.info.shape;
    const std::vector<DeclaredExtent> declared = input.port.shape.value_or(std::vector<DeclaredExtent>());
    for (std::size_t axis = 0; axis < std::min(declared.size(), shape.size()); ++axis) {
      if (!declared[axis].size && extents.size() < most_symbols)
        extents.emplace(declared[axis].symbol, shape[axis]);
    }
  }
  for (const auto& [symbol, extent] : extents)
    trials_.push_back({symbol, extent, trace_with(model, inputs, symbol)});
}

std::vector<DeclaredExtent> SymbolicShapes::of(Slot slot, const Shape& shape) const {
  std::vector<DeclaredExtent> extents(shape.size());
  for (std::size_t axis = 0; given_.info(slot) != nullptr && axis < shape.size(); ++axis) {
    DeclaredExtent& extent = extents[axis];
    extent.size = shape[axis];
    for (const Trial& trial : trials_) {
      // Where the model is not valid with the other extent, it is taken to need this one.
      const TensorInfo* other = trial.doubled.info(slot);
      if (other == nullptr || other->shape.size() != shape.size() || other->shape[axis] == shape[axis])
        continue;
      const bool is_symbol = extent.size == trial.extent && other->shape[axis] == doubled(trial.extent);
      extent = {std::nullopt, is_symbol ? trial.symbol : ""};
    }
  }
  return extents;
}

}  // namespace tensorop

#pragma once

#include "model/interpreter.hpp"

namespace tensorop {

/// What the rest of a run will ask of a device, as far as shapes and constants tell.
struct InferredShapes {
  struct Entry {
    const Node* node = nullptr;
    Call call;  ///< Without its inputs.
  };
  std::vector<Entry> calls;
  /// Why nodes are not valid; each names its node.
  std::vector<Error> errors;
  /// Of the model's outputs; nothing where the shape depends on data.
  std::vector<std::optional<TensorInfo>> outputs;
  /// Whether it saw every node. It stops at loops, and at shapes that depend on data.
  bool complete = true;
};

/// Does the bookkeeping, and nothing else.
InferredShapes infer_shapes(const Model& model, Interpreter interpreter);

/// Why nodes are not valid, whatever the symbolic extents of the model's inputs are.
std::vector<UnsupportedNodes> invalid_nodes(const Model& model);

/// Throws what a run would, if no input can make the model run.
void require_valid_nodes(const Model& model);

}  // namespace tensorop

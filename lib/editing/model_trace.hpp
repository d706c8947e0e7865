#pragma once

#include <unordered_map>

#include "model/interpreter.hpp"

namespace tensorop {

/// What runs of a model have shown of its values and nodes, which its file need not declare.
class ModelTrace {
 public:
  struct Calls {
    Call last;  ///< Without its inputs.
    std::int64_t flops = 0;
  };

  /// It knows the constants from the start. The model must outlive it.
  explicit ModelTrace(const Model& model);

  // For a visitor's start, compute and finish.
  void note_inputs(const Node& node, Interpreter& interpreter);
  void note_call(const Node& node, const Call& call);
  void note_outputs(const Node& node, const NodeOutputs& outputs);
  /// Goes through the model with shape inference.
  void infer(Interpreter interpreter);

  [[nodiscard]] const Model& model() const { return *model_; }
  /// Null for a value that no run has made, and for one that is no tensor.
  [[nodiscard]] const TensorInfo* info(Slot slot) const;
  [[nodiscard]] bool has_type(Slot slot, DType type) const;
  /// The data of an initialiser that no input has replaced, or of a Constant. Otherwise null.
  [[nodiscard]] const TensorSource* constant(Slot slot) const;
  /// Null for a node that has made none.
  [[nodiscard]] const Calls* calls(const Node& node) const;

 private:
  const Model* model_;
  std::vector<TensorInfo> infos_;
  std::vector<const TensorSource*> constants_;
  std::unordered_map<const Node*, Calls> calls_;
};

}  // namespace tensorop

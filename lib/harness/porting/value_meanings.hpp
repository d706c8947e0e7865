#pragma once

#include "editing/model_trace.hpp"

namespace tensorop {

/// What a name stands for in a model: a value, or the real numbers behind a quantised one.
struct ValueMeaning {
  struct Quantisation {
    TensorSource scale;
    std::optional<TensorSource> zero_point;
    std::shared_ptr<const Json> params;  ///< For quantize_linear and dequantize_linear.
  };

  Slot slot = no_slot;
  const Node* node = nullptr;  ///< The one that a report names for it.
  std::optional<Quantisation> quantisation;
  std::string activated;  ///< The output of a Relu or a Clip that is its only reader.
};

using Meanings = std::map<std::string, ValueMeaning>;

/// For each value that a node of the main graph computes. A value that only a QuantizeLinear reads stands for
/// what that makes of it, and "x_quantized" also goes by "x", as ONNX Runtime's quantiser has it.
Meanings meanings_in(const Model& model);

/// A quantiser drops a Relu or a Clip that its own range stands in for. Such a value gets the name that the
/// activation's output has in the `other` model.
void name_after_dropped_activations(Meanings& meanings, const Meanings& other);

}  // namespace tensorop

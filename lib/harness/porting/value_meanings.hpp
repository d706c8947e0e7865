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
};

/// For each value that a node of the main graph computes. A value that only a QuantizeLinear reads stands for
/// what that makes of it, and "x_quantized" also goes by "x", as ONNX Runtime's quantiser has it.
std::map<std::string, ValueMeaning> meanings_in(const Model& model);

}  // namespace tensorop

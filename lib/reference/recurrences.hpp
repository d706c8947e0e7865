#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string_view>

#include "reference/answer.hpp"

namespace tensorop::reference {

using ActivationFunction = std::function<Estimate(const Estimate&)>;

/// By ONNX's name, in lower case.
ActivationFunction activation_named(std::string_view name, double alpha, double beta);

/// ONNX's RNN, GRU or LSTM, by the number of its gates.
struct Recurrence {
  int gates = 1;
  std::int64_t steps = 1;
  std::int64_t batch = 1;
  std::int64_t hidden = 1;
  std::vector<bool> backwards;  ///< For each direction.
  bool batch_first = false;
  bool linear_before_reset = false;
  bool input_forget = false;
  std::optional<double> clip;
  std::vector<ActivationFunction> activations;
  bool quantizes_state = false;  ///< Whether r meets the state as dynamic_quantize_linear leaves it.
};

/// From ONNX's inputs, of which any but the first three may be absent: Y, Y_h and Y_c, each along one axis.
std::vector<Answer> recur(const Recurrence& form, std::span<const Tensor> inputs);

}  // namespace tensorop::reference

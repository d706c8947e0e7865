#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "families/problem.hpp"
#include "tensor/json.hpp"
#include "tensor/tensor.hpp"

namespace tensorop {

/// An operator with valid parameters for inputs of known types and shapes. Holds no tensor data.
struct Operation {
  std::string name;                    ///< As `ops` lists it.
  std::shared_ptr<const Json> params;  ///< With the defaults filled in.
  std::vector<TensorInfo> inputs;
  std::vector<TensorInfo> outputs;

  std::int64_t bytes = 0;  ///< Each input element that the result depends on, and each element written.
  std::int64_t flops = 0;
  /// The most terms that one output element is computed from; 0 where values are only moved or selected.
  std::int64_t sum_length = 0;

  /// The inputs whose values, and not only shapes, `check_values` and `lower` read (boxes, indices).
  /// Those two may be given empty tensors for all other inputs.
  std::vector<int> value_inputs;
  /// Refuses values that the operator does not define, such as an index outside its axis.
  std::function<void(std::span<const Tensor> inputs)> check_values = [](std::span<const Tensor>) {};
  std::function<Lowering(std::span<const Tensor> inputs)> lower;
  /// The host's answer for some elements of one output, as a tensor of one axis.
  std::function<Tensor(std::span<const Tensor> inputs, int output, Range range)> reference;
};

}  // namespace tensorop

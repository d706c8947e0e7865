#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "backend/own_kernel.hpp"
#include "families/check/problem.hpp"
#include "plan/problem.hpp"
#include "reference/answer.hpp"
#include "reference/sum.hpp"
#include "tensor/error.hpp"
#include "tensor/json.hpp"
#include "tensor/tensor.hpp"

namespace tensorop {

struct Composition;
struct MapCall;

/// What default tolerances allow beyond the usual relative error and the bounds that the reference gives.
struct ErrorModel {
  double roundings = 0;  ///< Further relative error, in roundings of the type that is computed in.
  std::optional<double> most_roundings;    ///< A cap on all relative error before the last rounding.
  bool rounds_floats_to_integers = false;  ///< If so, a result near a tie may be 1 off.
  bool near_ties = false;                  ///< Whether the reference says which integer results those are.
  bool differs_by_element = false;         ///< Whether no honest error is a factor that all elements share.
  /// Whether honest results, and whether other tools', may differ by the noise of 8-bit activations.
  bool is_noisy = false;
  bool has_noisy_goldens = false;
  std::vector<int> moved_outputs;  ///< Those that are only copies, of an operator that also computes.
};

/// What an input's values must be, such as indices within their axis.
struct Precondition {
  int input = 0;
  ValidValues valid;
  std::function<Error(std::int64_t position, Bits element)> refusal;  ///< For the first that is not valid.
  bool only_on_devices = false;  ///< Whether it is the kernels' limit, which the reference does not have.
};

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
  ErrorModel error;

  std::vector<Precondition> preconditions;
  /// The inputs that say where to read, as indices and boxes do, and are no terms.
  std::vector<int> position_inputs;
  bool only_reshapes = false;  ///< Whether its one output is the first input's bytes under another shape.
  /// Whether `outputs` gives upper bounds, as for LateExtent. Such an operation has a `whole_reference`.
  bool has_late_extents = false;

  bool is_group = false;  ///< Whether it is several operators, under the name of the main one.
  /// For each input, whether it is the same in every run; or empty. Only a fused group has constants.
  std::vector<bool> constant_inputs;
  std::shared_ptr<const MapCall> map;              ///< Its formula, if it is element-wise.
  std::shared_ptr<const Composition> composition;  ///< If it is nothing but other operators.

  std::function<Lowering()> lower;
  /// Set where that has problems which cannot be cut into shards: the same work, in problems that can.
  std::function<Lowering()> lower_apart;
  std::shared_ptr<const OwnKernel> own_kernel;  ///< The user's, if it lowers to that.
  /// The host's answer for some elements of one output, along one axis.
  std::function<reference::Answer(std::span<const Tensor> inputs, int output, Range range)> reference;
  /// In place of that, where an element cannot be had without the others (sorting, recurrences): all outputs.
  std::function<std::vector<reference::Answer>(std::span<const Tensor> inputs)> whole_reference;
  /// If set, what those two take in place of the inputs. It is worked out once for all ranges.
  std::function<std::vector<Tensor>(std::span<const Tensor> inputs)> reference_inputs;

  int data_input = 0;  ///< As in its schema.

  /// The type that OperatorSchema::types lists.
  [[nodiscard]] DType data_type() const {
    return (inputs.empty() ? outputs.front() : inputs.at(data_input)).dtype;
  }

  /// The relative error that every element is allowed before its last rounding, in roundings.
  [[nodiscard]] double relative_roundings() const {
    return std::min(4 * reference::error_growth(sum_length) + error.roundings,
                    error.most_roundings.value_or(HUGE_VAL));
  }

  /// Whether an optional input is given. One that is left out before a later one keeps its place.
  [[nodiscard]] bool has_input(std::size_t index) const {
    return index < inputs.size() && !inputs[index].absent;
  }
};

}  // namespace tensorop

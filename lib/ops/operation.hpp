#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "families/check/problem.hpp"
#include "plan/problem.hpp"
#include "tensor/error.hpp"
#include "tensor/json.hpp"
#include "tensor/tensor.hpp"

namespace tensorop {

/// Ways to learn how large an input's finite elements are.
struct Magnitudes {
  std::function<double(int input)> largest;
  /// The greatest Euclidean norm along the middle axis, with the input seen as [outer, length, inner].
  std::function<double(int input, std::int64_t length, std::int64_t inner)> largest_norm;
};

/// What default tolerances must allow beyond a sum of `sum_length` terms of the inputs' size.
struct ErrorModel {
  /// The size of the terms that may cancel in an output; 0 where none can. If unset, it is the largest input
  /// for a sum, and 0 for a single term.
  std::function<double(int output, const Magnitudes& inputs)> cancelling;
  /// The same in the textbook formula, which a golden from another tool is likely to have come from.
  double textbook_cancelling = 0;
  double roundings = 0;  ///< Further relative error, in roundings of the type that is computed in.
  std::optional<double> most_roundings;    ///< A cap on all relative error before the last rounding.
  bool rounds_floats_to_integers = false;  ///< If so, a result near a tie may be 1 off.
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

  std::function<Lowering()> lower;
  /// The host's answer for some elements of one output, as a tensor of one axis.
  std::function<Tensor(std::span<const Tensor> inputs, int output, Range range)> reference;
  /// In place of that, where an element cannot be had without the others (sorting, recurrences): all outputs.
  std::function<std::vector<Tensor>(std::span<const Tensor> inputs)> whole_reference;
};

}  // namespace tensorop

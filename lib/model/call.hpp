#pragma once

// From a node to an operation. An attribute is the parameter of the same name, and so is an input that the
// schema marks with `from_input`.

#include <span>

#include "model/model.hpp"
#include "ops/operation.hpp"
#include "runtime/value.hpp"

namespace tensorop {

/// A value as the interpreter holds it.
struct ModelValue {
  Value value;
  bool constant = false;  ///< Whether it follows from constants and shapes alone, and from no input's data.
  /// A sequence, whose `value` is TensorInfo::none(), has the first `length` of these. One that is made by
  /// appending shares them, so that a loop can grow it in linear time.
  std::shared_ptr<std::vector<ModelValue>> elements;
  std::size_t length = 0;

  /// Whether it is an input that is left out, or an optional value that holds nothing.
  [[nodiscard]] bool is_absent() const { return value.info().absent && !elements; }
};

ModelValue left_out();
/// Throws `bad_input` for a sequence.
void require_tensors(std::span<const ModelValue> values);

/// A value that has a type and a shape, and no data yet.
Value placeholder(const TensorInfo& info);
inline bool has_data(const Value& value) {
  return value.on_host() || value.on_device();
}

/// An operation with its inputs.
struct Call {
  Operation operation;
  std::shared_ptr<const Json> params;  ///< Without defaults.
  std::vector<Value> inputs;
  bool constant = false;  ///< As in ModelValue, for its outputs.
  bool on_host = false;  ///< Whether it is bookkeeping: a constant, a shape, a view, or arithmetic on shapes.
  bool reads_only_shapes = false;
  bool draws = false;  ///< Whether its result comes from a random generator, which differs between runtimes.
  /// Where the node has its output under another shape than the operation does.
  std::optional<Shape> node_shape;
};

/// `inputs` has one for each of the node's, and TensorInfo::none() for one that is left out. Nothing where a
/// parameter's value is a placeholder. `seed` is for a random node that has none of its own.
std::optional<Call> call_of(const Node& node, std::span<const ModelValue> inputs, std::uint64_t seed);

/// A call that is no node's own, such as a Scan's slicing.
Call make_call(const OperatorSchema& schema, const Json& params, std::span<const ModelValue> inputs,
               int outputs = 0);

}  // namespace tensorop

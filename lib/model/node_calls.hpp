#pragma once

// What the nodes that are no operation share: control flow, and the operators on sequences.

#include "model/call.hpp"

namespace tensorop {

class Visitor;

/// Thrown where a value that the node needs could not be made, or has no data yet.
struct MissingValue {};

ModelValue scalar_of(DType type, std::int64_t number);

/// The values of an i32 or i64 tensor, which must have `count`. `what` begins the message.
Shape integers_in(const ModelValue& held, std::string_view what, std::int64_t count);

/// Has the visitor compute the calls that a node is made of, such as a Scan's slicing.
class NodeCalls {
 public:
  NodeCalls(const Node& node, Visitor& visitor) : node_(node), visitor_(visitor) {}

  std::vector<ModelValue> compute_all(std::string_view op, const Json& params,
                                      std::span<const ModelValue> inputs);
  ModelValue compute(std::string_view op, const Json& params, std::span<const ModelValue> inputs) {
    return compute_all(op, params, inputs).front();
  }
  /// Joins one or more tensors of one shape along a new axis.
  ModelValue stack(std::vector<ModelValue> parts, std::int64_t axis);

 private:
  const Node& node_;
  Visitor& visitor_;
};

/// `part` with a new axis of `count`, and where that stands.
std::pair<TensorInfo, std::size_t> stacked(TensorInfo part, std::int64_t axis, std::int64_t count);

}  // namespace tensorop

#pragma once

// Sequences of tensors, and optional values. Both are bookkeeping: an optional value is what it holds, or is
// absent, and a sequence is a list of values that stay where they are.

#include "model/node_calls.hpp"

namespace tensorop {

bool is_sequence_operator(std::string_view op_type);

/// Runs such a node. Cutting and joining tensors are ordinary calls.
ModelValue run_sequence_node(const Node& node, std::span<const ModelValue> inputs, NodeCalls& calls);

ModelValue sequence_of(std::vector<ModelValue> elements);
/// Throws `bad_input` for a tensor.
std::span<const ModelValue> elements_of(const ModelValue& sequence);

/// A tensor of a model, under the name that it has in files and reports.
struct NamedValue {
  std::string name;
  Value value;
};

/// "NAME.0" for the first element of a sequence.
std::string element_name(const std::string& sequence, std::size_t position);
/// The tensor itself, or each of a sequence's, or none for an optional value that is absent.
std::vector<NamedValue> tensors_in(const std::string& name, const ModelValue& held);

}  // namespace tensorop

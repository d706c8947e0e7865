#pragma once

// Nodes that are a few calls of other operators: FlexAttention, whose subgraphs no kernel can take, and the
// operators of ONNX's first releases that ONNX Runtime still runs.

#include "model/interpreter.hpp"

namespace tensorop {

bool is_composite(const Node& node);

/// Runs one of the node's subgraphs, by its attribute's name.
using SubgraphRunner =
    std::function<std::vector<ModelValue>(const std::string& name, std::span<const ModelValue> inputs)>;

ModelValue run_composite(const Node& node, std::span<const ModelValue> inputs, NodeCalls& calls,
                         const SubgraphRunner& run_graph);

}  // namespace tensorop

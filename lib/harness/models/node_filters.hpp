#pragma once

#include "editing/float_forms.hpp"

namespace tensorop {

/// For --filter: whether a glob matches the node's name, its module's path, or a node that it stands for.
/// With no glob, all pass.
bool passes_filters(std::span<const std::string> globs, const Node& node);

/// For --keep: the nodes that a glob matches so, or by their operator. Throws `bad_input` for one that
/// matches none.
NodeSet nodes_to_keep(const Model& model, std::span<const std::string> globs);

}  // namespace tensorop

#pragma once

#include "model/model.hpp"

namespace tensorop {

/// Sets the node's kind, and its schema or why it is unsupported. A Constant's value becomes the tensor
/// "value". Throws `bad_input` where a Constant, an If, a Loop or a Scan is malformed.
void identify(Node& node, std::vector<ValueInfo>& values);

/// An attribute that is a list of integers, or one; empty if the node lacks it.
Shape integers_of(const Node& node, const std::string& attribute);

}  // namespace tensorop

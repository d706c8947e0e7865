#pragma once

#include "model/model.hpp"

namespace tensorop {

/// Whether a file may hold the node in f16 or bf16, in its operator set. tensorop itself runs more.
bool onnx_allows(const Node& node, DType type);

}  // namespace tensorop

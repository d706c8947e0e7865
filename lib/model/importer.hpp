#pragma once

#include "model/onnx_messages.hpp"

namespace tensorop {

/// Inlines the functions, gives each value its slot and orders the nodes. Throws `bad_input`, which starts
/// with `path`, for a value that is missing or made twice, a cycle, or too many nodes.
Model import_model(const onnx::Model& parsed, const std::string& path);

}  // namespace tensorop

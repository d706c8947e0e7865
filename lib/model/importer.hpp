#pragma once

#include "model/model_file.hpp"

namespace tensorop {

/// Inlines the functions, gives each value its slot and orders the nodes. Throws `bad_input`, which starts
/// with the file's name, for a value that is missing or made twice, a cycle, or too many nodes. `body` gets
/// the slots of the file's own nodes.
Model import_model(const onnx::Model& parsed, const OnnxFile& file, FileBody* body = nullptr);

}  // namespace tensorop

#pragma once

#include <string>

#include "io/output_file.hpp"
#include "tensor/tensor.hpp"

namespace tensorop {

enum class OutputFormat { npy, png, raw };

/// The format that a file's extension asks for. Refuses the reserved ones, and one that cannot hold `info`.
OutputFormat output_format(const std::string& path, const TensorInfo& info);

/// Writes and finishes, but does not commit.
void write_tensor(OutputFile& file, const Tensor& tensor);

/// Writes a whole file, or leaves what was there.
void save_tensor(const std::string& path, const Tensor& tensor);

}  // namespace tensorop

#pragma once

#include <filesystem>
#include <vector>

namespace tensorop {

/// The other files in which `file` keeps its data: a checkpoint's shards, or the external data of an ONNX
/// model or tensor. All of them, whichever members are read. A damaged file gives those that could be found.
std::vector<std::filesystem::path> data_files_of(const std::filesystem::path& file);

}  // namespace tensorop

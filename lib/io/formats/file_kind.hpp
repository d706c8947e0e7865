#pragma once

#include <optional>
#include <string_view>

#include "io/files/input_file.hpp"
#include "tensor/error.hpp"

namespace tensorop {

enum class FileKind { npy, npz, safetensors, shard_index, png, jpeg, onnx_tensor, onnx_model };

/// "a GGUF model", from a file's first bytes.
std::optional<std::string_view> foreign_model_format(std::string_view start);

/// Whether the name ends in .onnx.
bool is_onnx_name(const std::filesystem::path& path);

/// Tells by the first bytes, or for ONNX's files and a checkpoint's index, which have no magic, by the name.
/// Refuses any other file, and says what it is where that can be told.
FileKind recognise(InputFile& file);

inline constexpr std::string_view git_lfs_magic = "version https://git-lfs";
Error git_lfs_error(std::string_view name);

}  // namespace tensorop

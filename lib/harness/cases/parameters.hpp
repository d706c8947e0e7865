#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "ops/schema.hpp"
#include "tensor/json.hpp"

namespace tensorop {

class ArchiveCache;

/// Merges -p arguments (a JSON object, @file.json or key=value; later ones win) into one object, and reads
/// "@x.npy" values. Adds each file that it reads to `files`.
Json load_parameters(const OperatorSchema& schema, std::span<const std::string> arguments,
                     const std::filesystem::path& folder, std::vector<std::filesystem::path>& files,
                     ArchiveCache* archives = nullptr);

/// The files that the arguments themselves name with @.
std::vector<std::filesystem::path> parameter_files(std::span<const std::string> arguments,
                                                   const std::filesystem::path& folder);

}  // namespace tensorop

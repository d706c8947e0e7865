#pragma once

// model.safetensors.index.json: which file of its folder holds each member of a sharded checkpoint.

#include "io/formats/archive.hpp"

namespace tensorop {

/// Whether the name ends in .index.json.
bool is_shard_index_name(std::string_view name);

/// A shard is opened when one of its members is, so the others may be missing.
Archive open_shard_index(const std::shared_ptr<InputFile>& file);

/// The files that an index names.
std::vector<std::filesystem::path> shards_of(const std::filesystem::path& index);

}  // namespace tensorop

#pragma once

#include "io/archive_writer.hpp"
#include "io/files/input_file.hpp"

namespace tensorop {

/// All that an archive holds, to be copied to another as it is.
struct PackedArchive {
  std::vector<PackedMember> members;
  std::string metadata;  ///< JSON; empty if there is none.
};

/// Both refuse an archive of which a member could not be copied.
PackedArchive open_packed_npz(const std::shared_ptr<InputFile>& file);
PackedArchive open_packed_safetensors(const std::shared_ptr<InputFile>& file);

/// "F32". Nothing for a type that the format lacks.
std::optional<std::string> safetensors_name(DType type);

}  // namespace tensorop

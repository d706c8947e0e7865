#pragma once

// Changing some members of an archive: a new file takes the old one's place, so nothing is ever half done.

#include "io/archive_writer.hpp"

namespace tensorop {

struct NamedTensor {
  std::string key;
  TensorReader tensor;
};

/// The keys that an archive has now; none if it is missing or empty. Refuses what could not be updated.
std::vector<std::string> keys_before_update(const OutputFile& file);

/// Waits for other commands that update archives in these files' folders, and makes them wait until the
/// result is destroyed. It is the folder that is locked, since the file is replaced, or not yet there.
std::vector<Descriptor> lock_for_update(std::span<const OutputFile* const> files);

/// Writes what the file holds now, with these members replaced or added. Hold the lock until it is committed.
void write_updated(OutputFile& file, std::span<const NamedTensor> members);

}  // namespace tensorop

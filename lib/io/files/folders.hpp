#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "io/files/descriptor.hpp"

namespace tensorop {

/// $TMPDIR if it is set, /var/tmp, and last /tmp, which is often memory. The first call reads the
/// environment.
const std::vector<std::string>& temporary_folders();

struct TemporaryFile {
  Descriptor file;   ///< Invalid where no folder takes one.
  std::string name;  ///< What messages call it.
};

/// A file without a name, in the first of those folders that takes one.
TemporaryFile open_temporary_file();

/// Makes a folder and those above it, unless they exist. Throws where it cannot.
void make_folder(const std::filesystem::path& folder);

/// Waits for other commands that have locked the folder, and makes them wait until the result is destroyed.
Descriptor lock_folder(const std::filesystem::path& folder);

/// `path`, or the nearest folder above it that exists.
std::filesystem::path nearest_existing(std::filesystem::path path);

}  // namespace tensorop

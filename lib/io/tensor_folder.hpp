#pragma once

// A folder as an archive: one file for each tensor.

#include "io/source.hpp"

namespace tensorop {

/// A file that is there only while a folder's tensors are being renamed into place.
inline constexpr std::string_view unfinished_mark = ".tensorop-unfinished";

/// The file for a tensor of any name. It stays inside its folder, since "/", a leading "." and "%" itself are
/// written as in a URL: "%2Fconv%2Fout.npy".
std::string member_file_name(std::string_view key);

struct FolderMember {
  std::string key;
  std::filesystem::path file;
};

/// The .npy and .pb files, under the names that member_file_name was given, with "2" before "10". One in a
/// folder below has a "/" in its name. `with_raw` adds the .raw and .bin files.
std::vector<FolderMember> folder_members(const std::filesystem::path& folder, bool with_raw = false);

inline constexpr std::string_view bare_bytes_format = "bytes";

/// All of those, opened. A raw file is a list of bytes, in the format above.
SourceListing list_folder(const std::filesystem::path& folder);

}  // namespace tensorop

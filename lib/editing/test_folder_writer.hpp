#pragma once

#include "editing/part_writer.hpp"
#include "io/files_read.hpp"

namespace tensorop {

/// Throws `bad_input` if the folder could not be written, if that would replace a file that is `read`, or
/// unless `may_replace` if it has a model or data sets already. It creates nothing.
void require_room_for_test(const std::filesystem::path& folder, const FilesRead& read, bool may_replace);

/// The files appear together, and take the place of an earlier model's. Any others in the folder stay.
void write_test_folder(const std::filesystem::path& folder, const FolderFiles& files, Spool& spool);

}  // namespace tensorop

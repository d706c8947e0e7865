#pragma once

// What release 0.1.0 called the kernels, their files, their settings and the identifiers that files share.
// Users' tuning files, commands and copies of kernels still have these names.

#include <string>
#include <string_view>

namespace tensorop {

/// Each of these returns its last argument where nothing changed.
std::string current_kernel_name(std::string_view kernel);
std::string current_setting_name(std::string_view current_kernel, std::string_view setting);
std::string old_kernel_name(std::string_view current_kernel);
/// Of a name with its extension, and with no folder.
std::string current_file_name(std::string_view file);
std::string old_file_name(std::string_view current_file);

/// A user's kernel text with today's identifiers, line for line. `found_as` is the name of its file, or for a
/// file of the user's own, of the one that includes it. A copy of one of today's files stays as it is.
std::string with_current_identifiers(std::string_view text, std::string_view found_as);

/// Whether a user's copy of a file takes a normalisation's operands only as 0.1.0 packed them.
bool needs_packed_operands(std::string_view text, std::string_view current_file);

}  // namespace tensorop

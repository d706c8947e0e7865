#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

#include "tensor/json.hpp"

namespace tensorop {

inline constexpr std::int64_t max_json_bytes = 100 << 20;

/// Parses JSON as people save it: with comments, CRLF, a byte-order mark, or as UTF-16. Refuses repeated
/// keys. An error starts with `what`, and gives line and column.
Json parse_json(std::string_view text, std::string_view what);

/// A parameter file, case file or report, which may be a pipe.
Json read_json_file(const std::filesystem::path& path);

/// Refuses anything but an object whose keys are all `known`, and suggests the nearest for one that is not.
void require_known_keys(const Json& object, std::span<const std::string> known, std::string_view what);

/// Refuses a stored file whose "version" is later than this release knows. None means 1.
void require_known_version(const Json& document, int latest, std::string_view what);

/// JSON text, on one line or indented. Bytes that are not UTF-8, as in some file names, become U+FFFD.
std::string dump_json(const Json& value, int indent = -1);

/// `text`, with U+FFFD for whatever is not UTF-8.
std::string valid_utf8(const std::string& text);

/// A value as a message quotes it: cut short where it is long.
std::string brief_json(const Json& value);

}  // namespace tensorop

#pragma once

#include <compare>
#include <cstdint>
#include <filesystem>
#include <optional>

namespace tensorop {

/// The same for every name of a file.
struct FileId {
  std::uint64_t device = 0;
  std::uint64_t inode = 0;

  auto operator<=>(const FileId&) const = default;
};

/// Differs once a file has been written to or replaced.
struct FileVersion {
  FileId id;
  std::int64_t size = 0;
  std::int64_t changed_seconds = 0;
  std::int64_t changed_nanoseconds = 0;

  bool operator==(const FileVersion&) const = default;
};

/// Nothing for what is not a regular file. "-" is standard input.
std::optional<FileVersion> version_of(const std::filesystem::path& file);

}  // namespace tensorop

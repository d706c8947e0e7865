#pragma once

#include <filesystem>
#include <map>
#include <span>

#include "io/files/output_file.hpp"

namespace tensorop {

/// What a command reads, however it is spelt, with the shards and external data that those files name.
class FilesRead {
 public:
  explicit FilesRead(std::span<const std::filesystem::path> files);

  [[nodiscard]] bool contains(FileId file) const { return names_.contains(file); }
  /// Throws if committing `output` would replace one of them.
  void refuse_to_replace(const OutputFile& output, std::string_view advice = "--force allows that") const;

 private:
  std::map<FileId, std::string> names_;
};

}  // namespace tensorop

#pragma once

#include <functional>
#include <vector>

#include "io/files/output_file.hpp"

namespace tensorop {

/// Writes a folder of tensors, whose files take the place of an earlier set together, at `commit`. Until then
/// they have hidden names. Other files in the folder are left alone.
class FolderWriter {
 public:
  /// Makes the folder, and waits for other commands that write to it.
  explicit FolderWriter(std::filesystem::path folder);
  FolderWriter(const FolderWriter&) = delete;
  FolderWriter& operator=(const FolderWriter&) = delete;
  ~FolderWriter();

  /// Throws where the member could not be written.
  [[nodiscard]] OutputFile open(std::string_view key) const;
  /// Takes such a file once it is written.
  void add(OutputFile file);
  /// Also removes the files that an earlier writer left and nobody has changed since, unless `is_needed`.
  void commit(const std::function<bool(FileId)>& is_needed);

 private:
  std::filesystem::path folder_;
  bool made_folder_;
  Descriptor lock_;
  std::vector<OutputFile> files_;
};

}  // namespace tensorop

#pragma once

#include <set>

#include "io/archive_update.hpp"
#include "io/files_read.hpp"
#include "io/tensor_output.hpp"

namespace tensorop {

struct OutputOptions {
  bool force = false;  ///< Whether an output may replace what is read.
  bool dry_run = false;
  /// The command's arguments that may name a tensor, which show what members of an archive it reads.
  std::vector<std::string> arguments;
  std::function<void(std::string_view)> on_note = [](std::string_view) {};
};

/// What follows -o: a file, or ARCHIVE:KEY.
struct OutputName {
  explicit OutputName(const std::string& text);

  [[nodiscard]] bool is_whole_archive() const { return !key && is_archive_name(path); }

  std::string path;
  std::optional<std::string> key;
};

/// Where one tensor goes.
struct OutputPlace {
  std::size_t file = 0;
  std::optional<std::string> key;  ///< In an archive.
};

/// The files that `run` writes. Open them all before the work: that refuses what cannot be written.
class OutputFiles {
 public:
  OutputFiles(OutputOptions options, FilesRead read) : options_(std::move(options)), read_(std::move(read)) {}

  [[nodiscard]] const OutputOptions& options() const { return options_; }
  [[nodiscard]] const FilesRead& read() const { return read_; }

  /// For a whole archive, the caller gives the place its key.
  OutputPlace open(const std::string& text);
  /// A file that the caller writes. It must be the last, so that the list does not move under it.
  OutputFile& open_last(const std::string& path);

  /// Room for the tensor, which the caller fills and finishes.
  TensorOutput start(const OutputPlace& place, const TensorInfo& info, Spool& spool);
  /// For a place in an archive. The tensor is read at `commit`.
  void add(const OutputPlace& place, const TensorReader& tensor);
  /// Writes the archives, and has all files appear together.
  void commit();

  [[nodiscard]] std::string name_of(const OutputPlace& place) const;
  [[nodiscard]] bool empty() const { return files_.empty(); }
  [[nodiscard]] bool takes_standard_output() const;

 private:
  struct Contents {
    enum class Kind { plain, archive, some_members } kind = Kind::plain;
    std::set<std::string> keys;  ///< Those that -o named.
    std::vector<NamedTensor> members;
  };

  std::size_t open_file(const std::string& path, Contents::Kind kind);
  OutputPlace open_member(const std::string& path, const std::string& key);

  OutputOptions options_;
  FilesRead read_;
  std::vector<OutputFile> files_;
  std::vector<Contents> contents_;  ///< Of each file.
};

}  // namespace tensorop

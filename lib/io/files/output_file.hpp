#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

#include "io/files/descriptor.hpp"
#include "io/files/file_identity.hpp"
#include "io/files/signals.hpp"
#include "io/files/store.hpp"

namespace tensorop {

/// How the name of a file starts while it waits beside its target.
inline constexpr std::string_view temporary_prefix = ".tensorop-";

/// A file that appears whole, at `commit`, or not at all. Construct it before the work starts: that refuses
/// a path that cannot be written, and creates nothing. "-", pipes and devices are written as they come.
class OutputFile {
 public:
  explicit OutputFile(std::string path);

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] bool is_standard_output() const { return kind_ == Kind::standard_output; }
  /// Equal for two that would write over each other; empty for a pipe or a device.
  [[nodiscard]] std::string destination() const;
  /// The file that committing would replace.
  [[nodiscard]] std::optional<FileId> replaced() const;

  void write(std::span<const std::byte> bytes);
  void write(std::string_view text) { write(std::as_bytes(std::span(text))); }
  /// Whether this is a file, and not a pipe or a device.
  [[nodiscard]] bool can_seek() const { return kind_ == Kind::file; }
  /// The next `size` bytes of a file that can seek, to be written and read in any order.
  std::shared_ptr<Store> extend(std::int64_t size);
  /// Waits until what was written to a file is on its disk, so that a power cut cannot leave a part of it.
  void sync();
  /// Ends a stream. A file still waits for `commit`, so that several can appear together.
  void finish();
  /// Finishes, and does all else that can fail short of the renaming. The file then holds no descriptor.
  void give_hidden_name();
  /// Where a file with a hidden name waits; empty for a stream.
  [[nodiscard]] std::filesystem::path staged_path() const { return can_seek() ? temporary_.path() : ""; }
  void commit() { commit_together({this, 1}); }
  /// Replaces no file until all lie complete in their folders.
  static void commit_together(std::span<OutputFile> outputs);

 private:
  enum class Kind { file, stream, standard_output };

  void open();
  void open_temporary();
  void open_named_temporary();
  void name_temporary();
  [[nodiscard]] bool link_as(const std::filesystem::path& name) const;

  std::string path_;
  Kind kind_ = Kind::file;
  std::filesystem::path target_;  ///< With symbolic links followed.
  TemporaryName temporary_;       ///< Empty while the data has no name.
  Descriptor descriptor_;
  bool finished_ = false;
  bool synced_ = false;
};

/// Writes a whole file, or leaves what was there.
void write_file(const std::string& path, std::string_view text);

}  // namespace tensorop

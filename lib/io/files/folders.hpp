#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "io/files/descriptor.hpp"
#include "io/files/signals.hpp"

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

/// A new folder in the first of those that takes one. It goes with this object, with all that it holds.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

/// Makes a folder and those above it, unless they exist. Throws where it cannot.
void make_folder(const std::filesystem::path& folder);

/// The same; but those that it made go again with this object, or on a signal, unless they hold something.
class NewFolder {
 public:
  explicit NewFolder(const std::filesystem::path& folder);
  NewFolder(const NewFolder&) = delete;
  NewFolder& operator=(const NewFolder&) = delete;
  ~NewFolder();

 private:
  std::vector<TemporaryName> made_;  // The outermost first.
};

/// Throws `bad_input` unless the folder could be made and written to. It creates nothing.
void require_writable_folder(const std::filesystem::path& folder);

/// Waits for other commands that have locked the folder, and makes them wait until the result is destroyed.
Descriptor lock_folder(const std::filesystem::path& folder);

/// `path`, or the nearest folder above it that exists.
std::filesystem::path nearest_existing(std::filesystem::path path);

}  // namespace tensorop

#include "io/folder_writer.hpp"

#include <sys/xattr.h>
#include <unistd.h>

#include <array>
#include <set>

#include "io/files/folders.hpp"
#include "io/tensor_folder.hpp"
#include "tensor/error.hpp"

namespace tensorop {
namespace {

// An attribute on each file and not a list beside them, so that the folder holds nothing but tensors.
constexpr const char* dump_attribute = "user.tensorop.dump";

/// Differs once the user has written to the file, or kept it under another name.
std::string stamp_of(const std::filesystem::path& file, const std::filesystem::path& name) {
  std::error_code error;
  const auto written = std::filesystem::last_write_time(file, error).time_since_epoch();
  return fmt::format("{} {}", std::chrono::duration_cast<std::chrono::nanoseconds>(written).count(),
                     name.filename().string());
}

bool is_left_from_a_dump(const std::filesystem::path& file) {
  std::array<char, 512> stamp{};
  const ssize_t size = lgetxattr(file.c_str(), dump_attribute, stamp.data(), stamp.size());
  if (size < 0) return false;
  // A command that was killed leaves its files under their hidden names.
  return file.filename().string().starts_with(temporary_prefix) ||
         std::string_view(stamp.data(), size) == stamp_of(file, file);
}

}  // namespace

FolderWriter::FolderWriter(std::filesystem::path folder)
    : folder_(std::move(folder)), made_folder_(nearest_existing(folder_) != folder_) {
  make_folder(folder_);
  lock_ = lock_folder(folder_);
}

FolderWriter::~FolderWriter() {
  files_.clear();
  if (made_folder_) rmdir(folder_.c_str());
}

OutputFile FolderWriter::open(std::string_view key) const {
  return OutputFile((folder_ / member_file_name(key)).string());
}

void FolderWriter::add(OutputFile file) {
  file.give_hidden_name();
  // A file system without attributes refuses this. Its files are then replaced, but never removed.
  const std::string stamp = stamp_of(file.staged_path(), file.path());
  lsetxattr(file.staged_path().c_str(), dump_attribute, stamp.data(), stamp.size(), 0);
  files_.push_back(std::move(file));
}

void FolderWriter::commit(const std::function<bool(FileId)>& is_needed) {
  std::vector<std::filesystem::path> stale;
  std::set<std::filesystem::path> own;
  for (const OutputFile& file : files_)
    own.insert({std::filesystem::path(file.path()).filename(), file.staged_path().filename()});
  std::error_code error;
  for (const std::filesystem::path& file : std::filesystem::directory_iterator(folder_, error)) {
    const auto version = version_of(file);
    if (version && !own.contains(file.filename()) && !is_needed(version->id) && is_left_from_a_dump(file))
      stale.push_back(file);
  }

  const DeferredSignals deferred;
  const std::filesystem::path mark = folder_ / unfinished_mark;
  write_file(mark.string(), "");
  OutputFile::commit_together(files_);
  stale.push_back(mark);
  for (const std::filesystem::path& file : stale) {
    if (unlink(file.c_str()) != 0) throw system_failure("cannot remove {}: {}", file.string(), errno_text());
  }
  made_folder_ = false;
  lock_ = {};
}

}  // namespace tensorop

#include "io/files/output_file.hpp"

#include <fcntl.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <random>
#include <vector>

#include "tensor/error.hpp"

namespace tensorop {
namespace {

namespace fs = std::filesystem;

Error write_error(const std::string& path) {
  const bool users_fault = errno == ENOENT || errno == ENOTDIR || errno == EISDIR || errno == EACCES ||
                           errno == EPERM || errno == EROFS || errno == ENAMETOOLONG || errno == ELOOP;
  return {users_fault ? ExitCode::bad_input : ExitCode::system_failure,
          fmt::format("cannot write {}: {}", path == "-" ? "standard output" : path, errno_text())};
}

// The path was accepted before the work, so whatever stops it now is not the user's mistake.
Error commit_error(const std::string& path) {
  return system_failure("cannot write {}: {}", path, errno_text());
}

bool is_mount_point(const fs::path& path) {
  struct statx status {};
  return statx(AT_FDCWD, path.c_str(), 0, 0, &status) == 0 &&
         (status.stx_attributes & STATX_ATTR_MOUNT_ROOT) != 0;
}

/// /dev/stdout and /dev/fd/3 lead here. Whoever holds such a descriptor would not see a replaced file.
bool names_a_descriptor(const fs::path& path) {
  return path.string().starts_with("/proc/") && path.parent_path().filename() == "fd";
}

/// Unlike fs::canonical, also follows a last link whose target does not exist yet.
fs::path follow_links(const std::string& name) {
  constexpr int most_links = 40;
  fs::path path = fs::absolute(name);
  for (int links = 0; links < most_links; ++links) {
    std::error_code error;
    const fs::path folder = fs::canonical(path.parent_path(), error);
    if (error == std::errc::no_such_file_or_directory) {
      throw bad_input("cannot write {}: its folder does not exist", name);
    }
    if (error) throw bad_input("cannot write {}: {}", name, error.message());
    path = folder / path.filename();
    if (names_a_descriptor(path) || !fs::is_symlink(path, error)) return path;
    path = folder / fs::read_symlink(path);
  }
  throw bad_input("cannot write {}: too many symbolic links", name);
}

bool same_file(const struct stat& a, const struct stat& b) {
  return a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

bool leads_to_standard_output(const fs::path& target, const struct stat& status) {
  // /dev/null is not standard output merely because both are thrown away.
  if (S_ISCHR(status.st_mode) && !names_a_descriptor(target)) return false;
  struct stat output {};
  return fstat(STDOUT_FILENO, &output) == 0 && same_file(status, output);
}

fs::path temporary_beside(const fs::path& target) {
  std::random_device random;
  return target.parent_path() / fmt::format("{}{:08x}{:08x}", temporary_prefix, random(), random());
}

constexpr mode_t everyone_reads_and_writes = 0666;

}  // namespace

OutputFile::OutputFile(std::string path) : path_(std::move(path)) {
  if (path_.empty()) throw bad_input("the name of an output file is empty");
  if (path_ == "-") {
    kind_ = Kind::standard_output;
    return;
  }
  target_ = follow_links(path_);
  struct stat status {};
  if (stat(target_.c_str(), &status) == 0) {
    if (S_ISDIR(status.st_mode)) throw bad_input("cannot write {}: it is a folder", path_);
    if (leads_to_standard_output(target_, status)) {
      kind_ = Kind::standard_output;
      return;
    }
    if (access(target_.c_str(), W_OK) != 0) throw write_error(path_);
    if (!S_ISREG(status.st_mode) || names_a_descriptor(target_)) {
      kind_ = Kind::stream;  // Opened late, since a FIFO waits for its reader.
      return;
    }
    if (is_mount_point(target_))
      throw bad_input("cannot write {}: a mount point cannot be replaced; mount its folder instead", path_);
  } else if (errno != ENOENT) {
    throw write_error(path_);
  }
  // Only a trial tells whether the folder takes a file.
  open_temporary();
  descriptor_ = {};
  temporary_ = {};
}

std::string OutputFile::destination() const {
  if (is_standard_output()) return "-";
  return kind_ == Kind::file ? target_.string() : "";
}

std::optional<FileId> OutputFile::replaced() const {
  struct stat status {};
  if ((is_standard_output() ? fstat(STDOUT_FILENO, &status) : stat(target_.c_str(), &status)) != 0)
    return std::nullopt;
  return FileId{status.st_dev, status.st_ino};
}

void OutputFile::open() {
  if (descriptor_) return;
  if (kind_ == Kind::file) return open_temporary();
  descriptor_ = Descriptor(is_standard_output() ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
                                                : ::open(target_.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
  if (!descriptor_) throw write_error(path_);
}

void OutputFile::open_temporary() {
  // A file without a name leaves nothing behind, even after SIGKILL. Naming it later takes /proc.
  if (access("/proc/self/fd", X_OK) == 0) {
    descriptor_ = Descriptor(
        ::open(target_.parent_path().c_str(), O_TMPFILE | O_RDWR | O_CLOEXEC, everyone_reads_and_writes));
    if (descriptor_) return;
  }
  open_named_temporary();
}

void OutputFile::open_named_temporary() {
  temporary_ = TemporaryName(temporary_beside(target_));
  descriptor_ = Descriptor(
      ::open(temporary_.path().c_str(), O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, everyone_reads_and_writes));
  if (!descriptor_) throw write_error(path_);
}

void OutputFile::write(std::span<const std::byte> bytes) {
  open();
  if (!descriptor_.write_all(bytes)) throw write_error(path_);
}

std::shared_ptr<Store> OutputFile::extend(std::int64_t size) {
  open();
  Descriptor copy(fcntl(descriptor_.get(), F_DUPFD_CLOEXEC, 0));
  if (!copy) throw write_error(path_);
  return file_store(std::move(copy), lseek(descriptor_.get(), 0, SEEK_CUR), size, path_);
}

void OutputFile::sync() {
  synced_ = true;
  if (fsync(descriptor_.get()) != 0) throw commit_error(path_);
}

void OutputFile::finish() {
  open();
  // A FIFO's reader may wait for the end of this output before it opens the next.
  if (kind_ != Kind::file) descriptor_ = {};
  finished_ = true;
}

bool OutputFile::link_as(const fs::path& name) const {
  const std::string nameless = fmt::format("/proc/self/fd/{}", descriptor_.get());
  return linkat(AT_FDCWD, nameless.c_str(), AT_FDCWD, name.c_str(), AT_SYMLINK_FOLLOW) == 0;
}

void OutputFile::name_temporary() {
  temporary_ = TemporaryName(temporary_beside(target_));
  if (link_as(temporary_.path())) return;
  // Android's policy forbids links, and so may a sandbox or a file system.
  if (errno != EACCES && errno != EPERM && errno != EOPNOTSUPP && errno != ENOSYS && errno != EXDEV)
    throw commit_error(path_);
  const Descriptor nameless(descriptor_.release());
  open_named_temporary();
  constexpr std::size_t most_at_once = 1 << 30;
  for (off_t copied = 0;;) {
    const ssize_t count = sendfile(descriptor_.get(), nameless.get(), &copied, most_at_once);
    if (count == 0) break;
    if (count < 0 && errno != EINTR) throw commit_error(path_);
  }
  if (synced_) sync();
}

void OutputFile::give_hidden_name() {
  if (!finished_) finish();
  if (!descriptor_) return;
  if (temporary_.empty()) name_temporary();
  struct stat earlier {};
  if (stat(target_.c_str(), &earlier) == 0) fchmod(descriptor_.get(), earlier.st_mode & ACCESSPERMS);
  // Network file systems report a full disk only on closing.
  if (close(descriptor_.release()) != 0) throw commit_error(path_);
}

void OutputFile::commit_together(std::span<OutputFile> outputs) {
  std::vector<OutputFile*> files;
  for (OutputFile& output : outputs) {
    if (!output.finished_) output.finish();
    if (output.kind_ == Kind::file) files.push_back(&output);
  }
  // A lone new file needs no other name, which SIGKILL could leave behind. A link cannot replace a file.
  if (files.size() == 1 && files[0]->temporary_.empty() && files[0]->link_as(files[0]->target_)) return;
  for (OutputFile* file : files) file->give_hidden_name();
  std::optional<DeferredSignals> deferred;
  if (files.size() > 1) deferred.emplace();
  for (OutputFile* file : files) {
    if (rename(file->temporary_.path().c_str(), file->target_.c_str()) != 0) throw commit_error(file->path_);
    file->temporary_ = {};
  }
}

void write_file(const std::string& path, std::string_view text) {
  OutputFile file(path);
  file.write(text);
  file.commit();
}

}  // namespace tensorop

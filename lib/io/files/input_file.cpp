#include "io/files/input_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <vector>

#include "io/files/folders.hpp"
#include "tensor/error.hpp"

namespace tensorop {
namespace {

constexpr std::int64_t most_spooled_in_memory = 1 << 20;

}  // namespace

InputFile::InputFile(const std::filesystem::path& path)
    : name_(path == "-" ? "standard input" : path.string()) {
  Descriptor opened(path == "-" ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                : open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status {};
  if (!opened || fstat(opened.get(), &status) != 0)
    throw bad_input("cannot read {}: {}", name_, errno_text());
  if (S_ISDIR(status.st_mode)) throw bad_input("{} is a folder, where a file is needed", name_);
  if (isatty(opened.get()) != 0) throw bad_input("{} is a terminal; pipe or redirect a file into it", name_);

  if (S_ISREG(status.st_mode) && lseek(opened.get(), 0, SEEK_CUR) == 0) {
    data_ = std::move(opened);
    size_ = status.st_size;
    return;
  }
  pipe_ = std::move(opened);
  // Fewer turns between the two processes. Whatever is not a pipe refuses, which does no harm.
  fcntl(pipe_.get(), F_SETPIPE_SZ, 1 << 20);
  data_ = Descriptor(memfd_create("tensorop-input", MFD_CLOEXEC));
  if (!data_) throw system_failure("cannot buffer {}: {}", name_, errno_text());
}

std::int64_t InputFile::size_up_to(std::int64_t limit) {
  if (pipe_ && size_ < limit) spool_up_to(limit);
  return std::min(size_, limit);
}

void InputFile::spool_up_to(std::int64_t limit) {
  std::vector<std::byte> buffer(std::size_t{1} << 18);
  while (pipe_ && size_ < limit) {
    const std::ptrdiff_t count = pipe_.read_some(buffer);
    if (count < 0) throw system_failure("cannot read {}: {}", name_, errno_text());
    if (count == 0) pipe_ = {};
    if (size_ <= most_spooled_in_memory && size_ + count > most_spooled_in_memory) move_to_disk();
    append(std::span(buffer).first(static_cast<std::size_t>(count)));
  }
}

// Where no folder takes a file, memory has to do.
void InputFile::move_to_disk() {
  auto [file, name] = open_temporary_file();
  if (!file) return;
  std::vector<std::byte> so_far(size_);
  read(0, so_far);
  data_ = std::move(file);
  spool_name_ = std::move(name);
  size_ = 0;
  append(so_far);
}

void InputFile::append(std::span<const std::byte> bytes) {
  if (!data_.write_at(size_, bytes))
    throw system_failure("cannot buffer {} in {}: {}", name_, spool_name_, errno_text());
  size_ += std::ssize(bytes);
}

std::string InputFile::prefix(std::int64_t count) {
  std::string text(static_cast<std::size_t>(size_up_to(count)), '\0');
  read(0, std::as_writable_bytes(std::span(text)));
  return text;
}

void InputFile::read(std::int64_t offset, std::span<std::byte> bytes) const {
  const std::ptrdiff_t count = data_.read_at(offset, bytes);
  if (count < 0) throw system_failure("cannot read {}: {}", name_, errno_text());
  if (count < std::ssize(bytes)) throw bad_input("{} became shorter while it was being read", name_);
}

}  // namespace tensorop

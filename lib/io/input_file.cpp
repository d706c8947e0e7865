#include "io/input_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <vector>

#include "tensor/error.hpp"

namespace tensorop {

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
  data_ = Descriptor(memfd_create("tensorop-input", MFD_CLOEXEC));
  if (!data_) throw system_failure("cannot buffer {}: {}", name_, errno_text());
}

std::int64_t InputFile::size_up_to(std::int64_t limit) {
  if (pipe_ && size_ < limit) spool_up_to(limit);
  return std::min(size_, limit);
}

void InputFile::spool_up_to(std::int64_t limit) {
  std::vector<std::byte> buffer(std::size_t{1} << 16);
  while (pipe_ && size_ < limit) {
    const std::ptrdiff_t count = pipe_.read_some(buffer);
    if (count < 0) throw system_failure("cannot read {}: {}", name_, errno_text());
    if (count == 0) pipe_ = {};
    if (!data_.write_all(std::span(buffer).first(static_cast<std::size_t>(count)))) {
      throw system_failure("cannot buffer {}: {}", name_, errno_text());
    }
    size_ += count;
  }
}

std::string InputFile::prefix(std::int64_t count) {
  std::string text(static_cast<std::size_t>(size_up_to(count)), '\0');
  read(0, std::as_writable_bytes(std::span(text)));
  return text;
}

void InputFile::read(std::int64_t offset, std::span<std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = pread(data_.get(), bytes.data(), bytes.size(), offset);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) throw system_failure("cannot read {}: {}", name_, errno_text());
    if (count == 0) throw bad_input("{} became shorter while it was being read", name_);
    bytes = bytes.subspan(static_cast<std::size_t>(count));
    offset += count;
  }
}

}  // namespace tensorop

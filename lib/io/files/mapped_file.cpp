#include "io/files/mapped_file.hpp"

#include <sys/mman.h>

#include "tensor/error.hpp"

namespace tensorop {

MappedFile::MappedFile(std::shared_ptr<InputFile> file)
    : file_(std::move(file)), size_(static_cast<std::size_t>(file_->size())) {
  if (size_ == 0) return;
  pages_ = mmap(nullptr, size_, PROT_READ, MAP_SHARED, file_->descriptor().get(), 0);
  if (pages_ == MAP_FAILED) throw system_failure("cannot map {}: {}", name(), errno_text());
  watch_ = std::make_unique<WatchedPages>(pages_, size_);
}

MappedFile::~MappedFile() {
  watch_.reset();
  if (size_ > 0) munmap(pages_, size_);
}

}  // namespace tensorop

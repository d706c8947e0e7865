#include "io/files/store.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "tensor/error.hpp"
#include "tensor/text.hpp"

namespace tensorop {
namespace {

class MemoryStore final : public Store {
 public:
  explicit MemoryStore(Tensor tensor) : tensor_(std::move(tensor)) {}

  void read(std::int64_t offset, std::span<std::byte> bytes) const override {
    std::ranges::copy(tensor_.bytes().subspan(offset, bytes.size()), bytes.begin());
  }
  void write(std::int64_t offset, std::span<const std::byte> bytes) override {
    std::ranges::copy(bytes, tensor_.bytes().begin() + offset);
  }
  [[nodiscard]] std::optional<Tensor> held() const override { return tensor_; }

 private:
  Tensor tensor_;
};

class FileStore final : public Store {
 public:
  FileStore(Descriptor file, std::int64_t offset, std::int64_t size, std::string name)
      : file_(std::move(file)), offset_(offset), name_(std::move(name)) {
    // Claiming more than is free would fill the disk before it failed.
    if (const std::int64_t room = file_.free_space(); size > room) {
      throw system_failure("cannot write {}, which takes {}: the disk has {} free", name_, format_bytes(size),
                           format_bytes(room));
    }
    // Not every file system can claim space ahead.
    const bool refused = size > 0 && fallocate(file_.get(), 0, offset, size) != 0 &&
                         (errno == ENOSPC || errno == EDQUOT || errno == EFBIG);
    if (refused || ftruncate(file_.get(), offset + size) != 0)
      throw system_failure("cannot write {}, which takes {}: {}", name_, format_bytes(size), errno_text());
  }

  void read(std::int64_t offset, std::span<std::byte> bytes) const override {
    if (file_.read_at(offset_ + offset, bytes) != std::ssize(bytes))
      throw system_failure("cannot read {} back: {}", name_, errno_text());
  }
  void write(std::int64_t offset, std::span<const std::byte> bytes) override {
    if (!file_.write_at(offset_ + offset, bytes))
      throw system_failure("cannot write {}: {}", name_, errno_text());
  }
  [[nodiscard]] std::optional<FilePlace> place() const override { return FilePlace{file_.get(), offset_}; }

 private:
  Descriptor file_;
  std::int64_t offset_;
  std::string name_;
};

}  // namespace

void Store::write(std::int64_t /*offset*/, std::span<const std::byte> /*bytes*/) {
  throw system_failure("internal error: an input cannot be written");
}

std::shared_ptr<Store> memory_store(Tensor tensor) {
  return std::make_shared<MemoryStore>(std::move(tensor));
}

std::shared_ptr<Store> file_store(Descriptor file, std::int64_t offset, std::int64_t size, std::string name) {
  return std::make_shared<FileStore>(std::move(file), offset, size, std::move(name));
}

}  // namespace tensorop

#include "io/files/spool.hpp"

#include "io/files/folders.hpp"
#include "tensor/error.hpp"
#include "tensor/text.hpp"

namespace tensorop {

Spool::Spool(std::int64_t memory) : memory_(std::make_shared<std::atomic<std::int64_t>>(memory)) {
  // Now, since a driver that starts beside a later call may be changing the environment.
  temporary_folders();
}

std::shared_ptr<Store> Spool::make(std::int64_t bytes) {
  if (take(bytes)) {
    Tensor owner(TensorInfo{DType::u8, {bytes}});
    const auto give_back = [owner, memory = memory_, bytes](std::byte* /*start*/) { *memory += bytes; };
    return memory_store({owner.info(), {owner.bytes().data(), give_back}});
  }
  auto [file, name] = open_temporary_file();
  if (!file) {
    throw system_failure("no folder takes a temporary file of {} ({}); set TMPDIR to one",
                         format_bytes(bytes), errno_text());
  }
  if (const std::int64_t room = file.free_space(); bytes > room) {
    throw system_failure("a tensor of {} fits neither in memory nor in {}, where {} are free",
                         format_bytes(bytes), name, format_bytes(room));
  }
  return file_store(std::move(file), 0, bytes, std::move(name));
}

bool Spool::take(std::int64_t bytes) {
  if (bytes > *memory_) return false;
  *memory_ -= bytes;
  return true;
}

}  // namespace tensorop

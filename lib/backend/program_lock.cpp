#include "backend/program_lock.hpp"

#include <fcntl.h>
#include <xxhash.h>

#include <cerrno>
#include <thread>

#include "tensor/stopwatch.hpp"

namespace tensorop {

ProgramLock::ProgramLock(const std::filesystem::path& folder, const std::string& key,
                         std::chrono::duration<double> patience) {
  Descriptor file(
      open((folder / "tensorop.lock").c_str(), O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666));
  // Each program has a byte of one empty file, so that they do not leave a file each.
  struct flock range {};
  range.l_type = F_WRLCK;
  range.l_start = XXH32(key.data(), key.size(), 0) >> 1;
  range.l_len = 1;
  for (const Stopwatch waited; fcntl(file.get(), F_OFD_SETLK, &range) != 0;) {
    if (errno != EAGAIN || waited.seconds() >= patience.count()) return;
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  file_ = std::move(file);
}

}  // namespace tensorop

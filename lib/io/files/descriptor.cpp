#include "io/files/descriptor.hpp"

#include <poll.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

namespace tensorop {

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

bool Descriptor::write_all(std::span<const std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t written = write(number_, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes = bytes.subspan(static_cast<std::size_t>(written));
    } else if (!may_retry(POLLOUT)) {
      return false;
    }
  }
  return true;
}

std::ptrdiff_t Descriptor::read_some(std::span<std::byte> bytes) const {
  while (true) {
    const ssize_t count = read(number_, bytes.data(), bytes.size());
    if (count >= 0 || !may_retry(POLLIN)) return count;
  }
}

std::ptrdiff_t Descriptor::read_at(std::int64_t offset, std::span<std::byte> bytes) const {
  std::ptrdiff_t done = 0;
  while (done < std::ssize(bytes)) {
    const ssize_t count = pread(number_, bytes.data() + done, bytes.size() - done, offset + done);
    if (count == 0) break;
    if (count < 0 && errno != EINTR) return -1;
    if (count > 0) done += count;
  }
  return done;
}

bool Descriptor::write_at(std::int64_t offset, std::span<const std::byte> bytes) const {
  for (std::ptrdiff_t done = 0; done < std::ssize(bytes);) {
    const ssize_t count = pwrite(number_, bytes.data() + done, bytes.size() - done, offset + done);
    if (count < 0 && errno != EINTR) return false;
    if (count > 0) done += count;
  }
  return true;
}

std::int64_t Descriptor::free_space() const {
  struct statvfs status {};
  if (fstatvfs(number_, &status) != 0 || status.f_blocks == 0) return INT64_MAX;
  return static_cast<std::int64_t>(std::min<std::uint64_t>(status.f_bfree, INT64_MAX / status.f_frsize) *
                                   status.f_frsize);
}

bool Descriptor::may_retry(short event) const {
  if (errno != EAGAIN) return errno == EINTR;
  // The parent process may have left a pipe non-blocking.
  pollfd request{.fd = number_, .events = event};
  return poll(&request, 1, -1) >= 0 || errno == EINTR;
}

std::string errno_text() {
  return std::generic_category().message(errno);
}

}  // namespace tensorop

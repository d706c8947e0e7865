#include "io/descriptor.hpp"

#include <poll.h>
#include <unistd.h>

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

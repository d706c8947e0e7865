#include "backend/trial.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "io/files/child_process.hpp"

namespace tensorop {

bool survives(const std::function<void()>& work) {
  std::optional<ChildProcess> child = ChildProcess::copy_this_process();
  if (!child) return true;
  if (child->is_this_process()) {
    // Our own handlers would remove the parent's temporary files, and destructors would wait for its threads.
    for (const int signal : {SIGABRT, SIGBUS, SIGILL, SIGSEGV}) std::signal(signal, [](int) { _exit(1); });
    std::atexit([] { _exit(1); });
    dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
    try {
      work();
    } catch (...) {  // NOLINT(bugprone-empty-catch): the parent can meet this itself, and report it.
    }
    _exit(0);
  }
  return child->wait() == 0;
}

}  // namespace tensorop

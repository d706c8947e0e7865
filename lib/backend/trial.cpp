#include "backend/trial.hpp"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>

namespace tensorop {

bool survives(const std::function<void()>& work) {
  const pid_t child = fork();
  if (child < 0) return true;
  if (child == 0) {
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
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return status == 0;
}

}  // namespace tensorop

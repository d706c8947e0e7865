#include "io/files/child_process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <thread>

#include "io/files/signals.hpp"
#include "tensor/error.hpp"
#include "tensor/text.hpp"

namespace tensorop {
namespace {

std::vector<std::string> copy_of_environment() {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) entries.emplace_back(*entry);
  return entries;
}

// Taken before any driver is loaded. Some OpenCL loaders cut OCL_ICD_FILENAMES apart where it lies, and a
// child would then find only the first driver.
// NOLINTNEXTLINE(bugprone-throwing-static-initialization): without memory nothing could run anyway.
const std::vector<std::string> first_environment = copy_of_environment();

std::vector<char*> pointers_to(std::vector<std::string>& texts) {
  std::vector<char*> pointers;
  pointers.reserve(texts.size() + 1);
  for (std::string& text : texts) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

/// The child starts without the signals that this program ignores. Returns -1, with errno set, on failure.
pid_t spawn(const std::string& program, std::vector<std::string> words, int input, int output) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    const int from = stream == STDIN_FILENO ? input : output;
    from < 0 ? posix_spawn_file_actions_addopen(&actions, stream, "/dev/null", O_RDWR, 0)
             : posix_spawn_file_actions_adddup2(&actions, from, stream);
  }
  sigset_t ignored;
  sigemptyset(&ignored);
  for (const int signal : {SIGPIPE, SIGXFSZ}) sigaddset(&ignored, signal);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigdefault(&attributes, &ignored);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);
  std::vector<std::string> environment = first_environment;
  pid_t process = 0;
  const int failure = posix_spawnp(&process, program.c_str(), &actions, &attributes,
                                   pointers_to(words).data(), pointers_to(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  errno = failure;
  return failure == 0 ? process : -1;
}

}  // namespace

std::pair<Descriptor, Descriptor> socket_pair(int type) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends.data()) != 0) return {};
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

std::optional<ChildProcess> ChildProcess::start(const std::string& program, std::vector<std::string> words) {
  auto [ours, theirs] = socket_pair(SOCK_STREAM);
  if (!ours) return std::nullopt;
  std::optional<ChildProcess> child = start(program, std::move(words), theirs);
  if (child) child->socket_ = std::move(ours);
  return child;
}

std::optional<ChildProcess> ChildProcess::start(const std::string& program, std::vector<std::string> words,
                                                const Descriptor& shared) {
  words.insert(words.begin(), "tensorop");
  const pid_t process = spawn(program, std::move(words), shared.get(), -1);
  if (process < 0) return std::nullopt;
  return ChildProcess(process, {});
}

ChildProcess ChildProcess::start_command(std::vector<std::string> words, const Descriptor& log) {
  const std::string program = words.front();
  const pid_t process = spawn(program, std::move(words), -1, log.get());
  if (process < 0) throw bad_input("cannot start '{}': {}", printable(program, 200), errno_text());
  return {process, {}};
}

std::optional<ChildProcess> ChildProcess::copy_this_process() {
  auto [ours, theirs] = socket_pair(SOCK_STREAM);
  const pid_t id = ours ? fork() : -1;
  if (id < 0) return std::nullopt;
  if (id == 0) prctl(PR_SET_PDEATHSIG, SIGKILL);
  return ChildProcess(id, std::move(id == 0 ? theirs : ours));
}

ChildProcess::ChildProcess(ChildProcess&& other) noexcept
    : id_(std::exchange(other.id_, -1)),
      socket_(std::move(other.socket_)),
      unread_(std::move(other.unread_)),
      has_timed_out_(other.has_timed_out_) {}

// One that is stuck inside a driver may never go, so the wait for it is short.
ChildProcess::~ChildProcess() {
  if (id_ <= 0) return;
  kill(id_, SIGKILL);
  for (int tries = 0; tries < 500 && waitpid(id_, nullptr, WNOHANG) == 0; ++tries)
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
}

// Waits are counted, since a clock runs on while both processes are suspended.
std::optional<std::string> ChildProcess::read_line(double timeout) {
  constexpr int wait_ms = 50;
  for (std::int64_t waited_ms = 0; unread_.find('\n') == std::string::npos;) {
    has_timed_out_ = timeout > 0 && static_cast<double>(waited_ms) >= timeout * 1e3;
    if (has_timed_out_) return std::nullopt;
    if (pollfd event{socket_.get(), POLLIN, 0}; poll(&event, 1, wait_ms) <= 0) {
      waited_ms += wait_ms;
      continue;
    }
    std::array<char, 4096> part{};
    const std::ptrdiff_t size = socket_.read_some(std::as_writable_bytes(std::span(part)));
    if (size <= 0) return std::nullopt;
    unread_.append(part.data(), size);
  }
  std::string line = unread_.substr(0, unread_.find('\n'));
  unread_.erase(0, line.size() + 1);
  return line;
}

int ChildProcess::wait() {
  const pid_t id = std::exchange(id_, -1);
  int status = 0;
  while (waitpid(id, &status, 0) < 0) {
    if (errno != EINTR) throw system_failure("cannot wait for a process: {}", errno_text());
  }
  return status;
}

// It looks again and again, since the signal may come to another thread.
std::optional<int> ChildProcess::wait_unless_signalled() {
  for (siginfo_t ended{}; !DeferredSignals::is_waiting();
       std::this_thread::sleep_for(std::chrono::milliseconds(2))) {
    if (waitid(P_PID, id_, &ended, WEXITED | WNOHANG | WNOWAIT) != 0 || ended.si_pid != 0) return wait();
  }
  return std::nullopt;
}

}  // namespace tensorop

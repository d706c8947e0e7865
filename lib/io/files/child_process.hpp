#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "io/files/descriptor.hpp"

namespace tensorop {

inline constexpr const char* this_program = "/proc/self/exe";

/// A process that this one started, and a socket between the two. It is killed with this object, unless it
/// was waited for. SIGCHLD must not be ignored.
class ChildProcess {
 public:
  /// The child's standard input is the socket, which it may answer on. What it prints is thrown away.
  static std::optional<ChildProcess> start(const std::string& program, std::vector<std::string> words);
  /// The same, on a socket that the caller made so that several children can share it.
  static std::optional<ChildProcess> start(const std::string& program, std::vector<std::string> words,
                                           const Descriptor& shared);
  /// A user's command, which is looked for on the PATH. It reads nothing, and prints to `log`. Throws
  /// `bad_input` if it cannot start.
  static ChildProcess start_command(std::vector<std::string> words, const Descriptor& log);
  /// Returns in both processes. The copy has only the calling thread, and ends when that thread does here.
  static std::optional<ChildProcess> copy_this_process();

  ChildProcess(ChildProcess&& other) noexcept;
  ChildProcess& operator=(ChildProcess&&) = delete;
  ~ChildProcess();

  /// Whether the caller is that copy.
  [[nodiscard]] bool is_this_process() const { return id_ == 0; }
  /// The caller's end.
  Descriptor& socket() { return socket_; }

  /// The next line from the socket, without its end. Nothing if the child closed it, or was silent for so
  /// many seconds; 0 waits for ever.
  std::optional<std::string> read_line(double timeout);
  /// Whether the reason for that was silence.
  [[nodiscard]] bool has_timed_out() const { return has_timed_out_; }
  /// Until it ends. Gives the status as waitpid does.
  int wait();
  /// The same, but gives nothing once a deferred signal has come.
  std::optional<int> wait_unless_signalled();

 private:
  ChildProcess(pid_t id, Descriptor socket) : id_(id), socket_(std::move(socket)) {}

  pid_t id_;  // -1 once there is nothing to kill.
  Descriptor socket_;
  std::string unread_;
  bool has_timed_out_ = false;
};

/// Two connected sockets of a type such as SOCK_STREAM; invalid ones, with errno set, where there are none.
std::pair<Descriptor, Descriptor> socket_pair(int type);

}  // namespace tensorop

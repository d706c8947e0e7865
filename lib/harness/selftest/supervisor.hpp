#pragma once

// Outlives a driver that crashes or hangs. The work runs in a child process, which tells its parent what it
// is about to do and how that ended. When it dies, a new child starts over, and skips what is on record.

#include <cstdio>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "io/files/descriptor.hpp"
#include "tensor/error.hpp"

namespace tensorop {

/// The child's side.
class Journal {
 public:
  struct Entry {
    std::string text;       ///< What the step returned, or how it ended its process.
    bool accident = false;  ///< Whether it crashed or hung.
    double seconds = 0;     ///< Until the accident.
    bool hung = false;
  };
  using Entries = std::map<std::string, Entry>;

  Journal(Entries entries, Descriptor parent, std::FILE* messages)
      : entries_(std::move(entries)), parent_(std::move(parent)), messages_(messages) {}

  /// Whether an earlier child has done some of the work.
  [[nodiscard]] bool resumed() const { return !entries_.empty(); }
  /// Each step that crashed or hung, and how, on lines of its own.
  [[nodiscard]] std::string accidents() const;
  /// Runs a step under the time limit, unless it is on record.
  Entry once(const std::string& name, const std::function<std::string()>& step);
  /// As `once`, for a step that every child needs. Throws if it has had an accident.
  void always(const std::string& name, const std::function<void()>& step);
  /// True only for the first child to ask, so that nothing is printed twice.
  bool is_first(const std::string& name);
  /// Leaves the rest to a new child, whose driver is not spoilt.
  [[noreturn]] void start_over();

 private:
  std::string watch(const std::string& name, const std::function<std::string()>& step);
  void tell(std::string_view event, const std::string& name = "", const std::string& text = "") const;

  Entries entries_;
  Descriptor parent_;
  std::FILE* messages_;  // Stands in for standard error during a step. May be null.
};

/// Returns, or throws, both in the last child and in its parent, which gives the child's exit code. Call it
/// before any thread or driver starts, with SIGCHLD not ignored. A `timeout` of 0 waits for ever.
ExitCode supervise(double timeout, const std::function<ExitCode(Journal&)>& work);

}  // namespace tensorop

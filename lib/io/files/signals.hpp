#pragma once

// What has to happen when a signal ends the process.

#include <cstddef>
#include <filesystem>
#include <memory>
#include <string>

namespace tensorop {

/// The name of a file that is removed with this object, or on SIGINT, SIGTERM, SIGQUIT or SIGHUP. Make it
/// before the file. A folder is removed only if it is empty.
class TemporaryName {
 public:
  TemporaryName() = default;
  explicit TemporaryName(const std::filesystem::path& path);

  [[nodiscard]] bool empty() const { return !entry_; }
  [[nodiscard]] std::filesystem::path path() const;

  struct Entry;

 private:
  struct Remove {
    void operator()(Entry* entry) const;
  };
  std::unique_ptr<Entry, Remove> entry_;
};

/// While this lives, those four signals wait, so that a few renamings happen all or not at all.
class DeferredSignals {
 public:
  DeferredSignals();
  DeferredSignals(const DeferredSignals&) = delete;
  DeferredSignals& operator=(const DeferredSignals&) = delete;
  ~DeferredSignals();

  /// Whether one of them has come.
  static bool is_waiting();
};

/// A mapped input. While this lives, touching a page that the file has lost ends the process with a message
/// and exit 2.
class WatchedPages {
 public:
  WatchedPages(const void* start, std::size_t size);

  struct Entry;

 private:
  struct Forget {
    void operator()(Entry* entry) const;
  };
  std::unique_ptr<Entry, Forget> entry_;
};

/// From now on a crash gets a message, and removes temporary files. Call it before any driver is loaded, so
/// that a driver's own handlers come first.
void report_crashes();

/// For a driver that aborts where another would return an error, once it has started and put in its own
/// signal handlers. A crash then gives this advice too, and an abort is exit 4.
void advise_on_driver_failure(const std::string& advice);
/// That advice in brackets, for the end of a message; or nothing.
std::string driver_failure_advice();

/// While this lives, the message for a crash names the case. Only the main thread makes them.
class CrashNote {
 public:
  explicit CrashNote(const std::string& running_case);
  CrashNote(const CrashNote&) = delete;
  CrashNote& operator=(const CrashNote&) = delete;
  ~CrashNote();

 private:
  std::string line_;
};

}  // namespace tensorop

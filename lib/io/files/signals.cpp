#include "io/files/signals.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdint>
#include <mutex>
#include <string_view>
#include <utility>

#include "tensor/error.hpp"
#include "tensor/text.hpp"

namespace tensorop {

// Never freed, since a handler may be walking the list on another thread.
struct TemporaryName::Entry {
  std::string path;
  std::atomic<bool> live = true;
  Entry* next = nullptr;
};

// Never freed, for the same reason.
struct WatchedPages::Entry {
  std::uintptr_t start = 0;
  std::atomic<std::size_t> size = 0;
  Entry* next = nullptr;
};

namespace {

// A handler can reach only globals.
// NOLINTBEGIN(cppcoreguidelines-avoid-non-const-global-variables)
std::atomic<TemporaryName::Entry*> temporaries;
std::atomic<WatchedPages::Entry*> watched;
std::array<struct sigaction, NSIG> earlier_actions;
std::array<bool, NSIG> handled;
std::atomic<const std::string*> crash_note;
std::atomic<const std::string*> cache_advice;
std::atomic<bool> address_space_limited;
std::atomic<int> deferrals;
std::atomic<int> deferred_signal;
// NOLINTEND(cppcoreguidelines-avoid-non-const-global-variables)

template <typename Entry>
void push(std::atomic<Entry*>& list, Entry* entry) {
  entry->next = list;
  while (!list.compare_exchange_weak(entry->next, entry)) {
  }
}

void remove_name(const std::string& path) {
  if (unlink(path.c_str()) != 0) rmdir(path.c_str());
}

void remove_temporaries() {
  for (const TemporaryName::Entry* entry = temporaries; entry != nullptr; entry = entry->next) {
    if (entry->live) remove_name(entry->path);
  }
}

// A driver may have had a handler of its own, which runs next.
void remove_and_pass_on(int signal, siginfo_t* /*info*/, void* /*context*/) {
  remove_temporaries();
  sigaction(signal, &earlier_actions[signal], nullptr);
  raise(signal);
}

// A mask would not do, since a driver's threads take signals too.
void end_unless_deferred(int signal, siginfo_t* info, void* context) {
  deferred_signal = signal;
  if (deferrals == 0) remove_and_pass_on(signal, info, context);
}

void say(std::string_view text) {
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, text.data(), text.size());
}

void report_crash(int signal, siginfo_t* info, void* context) {
  static std::atomic_flag reported;
  if (!reported.test_and_set()) {
    say("\ntensorop: error: crashed, in a kernel, a driver or tensorop itself\n");
    if (const std::string* note = crash_note) say(*note);
    if (address_space_limited)
      say("tensorop: note: the driver may have run out of address space; raise ulimit -v, or lower "
          "--max-memory\n");
    // Mesa maps its cache's index, and a full disk cannot back the pages.
    if (signal == SIGBUS && info->si_code == BUS_ADRERR)
      say("tensorop: note: if the disk of the driver's cache is full, set XDG_CACHE_HOME to another place\n");
    if (const std::string* advice = cache_advice) {
      for (const std::string_view part :
           {std::string_view("tensorop: note: "), std::string_view(*advice), std::string_view("\n")})
        say(part);
    }
  }
  // That driver has no other way to say that it failed.
  if (cache_advice != nullptr && (signal == SIGABRT || signal == SIGBUS)) {
    remove_temporaries();
    _exit(static_cast<int>(ExitCode::system_failure));
  }
  remove_and_pass_on(signal, info, context);
}

bool is_watched(const void* address) {
  for (const WatchedPages::Entry* entry = watched; entry != nullptr; entry = entry->next) {
    if (reinterpret_cast<std::uintptr_t>(address) - entry->start < entry->size) return true;
  }
  return false;
}

void report_lost_page(int signal, siginfo_t* info, void* context) {
  // Drivers map files too, and a signal that was sent has no address.
  if (info->si_code != BUS_ADRERR || !is_watched(info->si_addr)) return report_crash(signal, info, context);
  static std::atomic_flag reported;
  while (reported.test_and_set()) pause();
  remove_temporaries();
  say("tensorop: error: an input became shorter while it was being read\n");
  _exit(static_cast<int>(ExitCode::bad_input));
}

void handle(int signal, void (*handler)(int, siginfo_t*, void*)) {
  if (!std::exchange(handled[signal], true)) sigaction(signal, nullptr, &earlier_actions[signal]);
  if (earlier_actions[signal].sa_handler == SIG_IGN && signal != SIGBUS) return;
  struct sigaction action {};
  action.sa_sigaction = handler;
  action.sa_flags = SA_SIGINFO;
  sigaction(signal, &action, nullptr);
}

void handle_endings() {
  static std::once_flag once;
  std::call_once(once, [] {
    for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM}) handle(signal, end_unless_deferred);
  });
}

}  // namespace

TemporaryName::TemporaryName(const std::filesystem::path& path) : entry_(new Entry{path.string()}) {
  push(temporaries, entry_.get());
  handle_endings();
}

DeferredSignals::DeferredSignals() {
  ++deferrals;
  handle_endings();
}

bool DeferredSignals::is_waiting() {
  return deferred_signal != 0;
}

DeferredSignals::~DeferredSignals() {
  if (--deferrals > 0) return;
  if (const int signal = deferred_signal.exchange(0)) raise(signal);
}

std::filesystem::path TemporaryName::path() const {
  return entry_->path;
}

void TemporaryName::Remove::operator()(Entry* entry) const {
  const int earlier_error = errno;
  remove_name(entry->path);
  entry->live = false;
  errno = earlier_error;
}

WatchedPages::WatchedPages(const void* start, std::size_t size)
    : entry_(new Entry{reinterpret_cast<std::uintptr_t>(start), size}) {
  push(watched, entry_.get());
  static std::once_flag once;
  std::call_once(once, [] { handle(SIGBUS, report_lost_page); });
}

void WatchedPages::Forget::operator()(Entry* entry) const {
  entry->size = 0;
}

void report_crashes() {
  // Not SIGFPE, which PoCL uses to divide by zero.
  for (const int signal : {SIGSEGV, SIGILL, SIGABRT}) handle(signal, report_crash);
  handle(SIGBUS, report_lost_page);
  rlimit space{};
  address_space_limited = getrlimit(RLIMIT_AS, &space) == 0 && space.rlim_cur != RLIM_INFINITY;
}

void advise_on_driver_failure(const std::string& advice) {
  // Never freed, since a handler may be reading it on another thread.
  if (cache_advice == nullptr) cache_advice = new std::string(without_controls(advice));
  if (handled[SIGABRT]) report_crashes();
}

std::string driver_failure_advice() {
  const std::string* advice = cache_advice;
  return advice == nullptr ? "" : " (" + *advice + ")";
}

CrashNote::CrashNote(const std::string& running_case)
    : line_("tensorop: note: the case was " + without_controls(running_case) + "\n") {
  crash_note = &line_;
}

CrashNote::~CrashNote() {
  crash_note = nullptr;
}

}  // namespace tensorop

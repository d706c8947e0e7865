#include "harness/selftest/supervisor.hpp"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstring>
#include <memory>
#include <nlohmann/json.hpp>
#include <sstream>
#include <utility>

#include "io/files/child_process.hpp"
#include "io/text/json_text.hpp"
#include "tensor/stopwatch.hpp"

namespace tensorop {
namespace {

std::string take_messages(std::FILE* file) {
  if (file == nullptr) return "";
  std::string text(lseek(fileno(file), 0, SEEK_CUR), '\0');
  if (pread(fileno(file), text.data(), text.size(), 0) < 0 || ftruncate(fileno(file), 0) != 0) text.clear();
  lseek(fileno(file), 0, SEEK_SET);
  return text;
}

// While this lives, standard error goes to the file. It is passed on afterwards.
class KeepingMessages {
 public:
  explicit KeepingMessages(std::FILE* file) : file_(file), saved_(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0)) {
    if (file != nullptr) dup2(fileno(file), STDERR_FILENO);
  }
  KeepingMessages(const KeepingMessages&) = delete;
  KeepingMessages& operator=(const KeepingMessages&) = delete;
  ~KeepingMessages() {
    dup2(saved_.get(), STDERR_FILENO);
    const std::string text = take_messages(file_);
    std::fwrite(text.data(), 1, text.size(), stderr);
  }

 private:
  std::FILE* file_;
  Descriptor saved_;
};

// What the driver said before it died, without our own word that it did.
std::string last_words(const std::string& messages) {
  constexpr std::size_t most = 2000;
  std::string words;
  std::istringstream lines(messages.substr(messages.size() - std::min(messages.size(), most)));
  for (std::string line; std::getline(lines, line);) {
    if (!line.empty() && !line.starts_with("tensorop: error: crashed")) words += "\n" + line;
  }
  return words;
}

// The parent's side, for one child.
class Watcher {
 public:
  Watcher(ChildProcess child, Journal::Entries& entries) : child_(std::move(child)), entries_(entries) {}

  /// The exit code, unless another child is to go on. One that hung is killed with this object.
  std::optional<ExitCode> wait(double timeout, std::FILE* messages) {
    while (const std::optional<std::string> line = child_.read_line(step_ ? timeout : 0))
      note(Json::parse(*line));
    const bool ended = !child_.has_timed_out();
    const int status = ended ? child_.wait() : 0;
    if (step_) {
      std::string what =
          fmt::format("the driver or tensorop ended the process with exit {}", WEXITSTATUS(status));
      if (WIFSIGNALED(status)) what = fmt::format("crashed: {}", strsignal(WTERMSIG(status)));
      if (!ended)
        what = fmt::format("hung: no answer within {} s; a slow compiler needs a longer --timeout", timeout);
      entries_[*step_] = {what + last_words(take_messages(messages)), true, since_start_.seconds(), !ended};
    }
    if (step_ || starts_over_) return std::nullopt;
    if (WIFSIGNALED(status))
      throw system_failure("the self-test ended early: {}", strsignal(WTERMSIG(status)));
    return static_cast<ExitCode>(WEXITSTATUS(status));
  }

 private:
  void note(const Json& event) {
    step_.reset();
    since_start_.lap();
    if (event[0] == "begin") step_ = event[1].get<std::string>();
    if (event[0] == "record") entries_[event[1].get<std::string>()] = {event[2].get<std::string>()};
    starts_over_ = event[0] == "start over";
  }

  ChildProcess child_;
  Journal::Entries& entries_;
  std::optional<std::string> step_;  // The one that has begun and not ended.
  Stopwatch since_start_;
  bool starts_over_ = false;
};

}  // namespace

void Journal::tell(std::string_view event, const std::string& name, const std::string& text) const {
  const std::string line = dump_json(Json::array({event, name, text})) + '\n';
  if (!parent_.write_all(std::as_bytes(std::span(line))))
    throw system_failure("the self-test's parent has gone");
}

std::string Journal::watch(const std::string& name, const std::function<std::string()>& step) {
  tell("begin", name);
  try {
    const KeepingMessages keeping(messages_);
    return step();
  } catch (...) {
    tell("end");
    throw;
  }
}

std::string Journal::accidents() const {
  std::string text;
  for (const auto& [name, entry] : entries_) {
    if (entry.accident) text += fmt::format("\n{}: {}", name, entry.text);
  }
  return text;
}

Journal::Entry Journal::once(const std::string& name, const std::function<std::string()>& step) {
  if (const auto found = entries_.find(name); found != entries_.end()) return found->second;
  const std::string text = watch(name, step);
  tell("record", name, text);
  return {text};
}

void Journal::always(const std::string& name, const std::function<void()>& step) {
  if (const auto found = entries_.find(name); found != entries_.end())
    throw system_failure("while {}: {}", name, found->second.text);
  watch(name, [&] {
    step();
    return "";
  });
  tell("end");
}

bool Journal::is_first(const std::string& name) {
  if (entries_.contains(name)) return false;
  tell("record", name);
  return true;
}

void Journal::start_over() {
  tell("start over");
  _exit(0);
}

ExitCode supervise(double timeout, const std::function<ExitCode(Journal&)>& work) {
  const auto close_file = [](std::FILE* file) { std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close_file)> messages(std::tmpfile(), close_file);
  Journal::Entries entries;
  for (;;) {
    std::optional<ChildProcess> child = ChildProcess::copy_this_process();
    if (!child) throw system_failure("cannot start a process for the self-test: {}", errno_text());
    if (child->is_this_process()) {
      Journal journal(std::move(entries), std::move(child->socket()), messages.get());
      return work(journal);
    }
    if (const auto code = Watcher(std::move(*child), entries).wait(timeout, messages.get())) return *code;
  }
}

}  // namespace tensorop

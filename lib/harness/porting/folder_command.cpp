#include "harness/porting/folder_command.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>

#include "editing/test_folder_writer.hpp"
#include "io/files/child_process.hpp"
#include "io/files/folders.hpp"

namespace tensorop {
namespace {

constexpr std::string_view folder_mark = "{}";

std::string with_folder(std::string word, const std::string& folder) {
  for (std::size_t at = word.find(folder_mark); at != std::string::npos;
       at = word.find(folder_mark, at + folder.size()))
    word.replace(at, folder_mark.size(), folder);
  return word;
}

std::string last_lines(const Descriptor& log) {
  constexpr off_t most_bytes = 2000;
  constexpr int most_lines = 5;
  const off_t size = std::max<off_t>(lseek(log.get(), 0, SEEK_END), 0);
  std::string text(std::min(size, most_bytes), 0);
  text.resize(std::max<ssize_t>(pread(log.get(), text.data(), text.size(), size - std::ssize(text)), 0));
  text.erase(text.find_last_not_of(" \r\n") + 1);
  std::size_t start = text.size();
  for (int lines = 0; lines < most_lines && start != std::string::npos; ++lines)
    start = start == 0 ? std::string::npos : text.rfind('\n', start - 1);
  return text.substr(start + 1);
}

}  // namespace

std::string FolderCommand::Result::ending() const {
  return WIFSIGNALED(status) ? fmt::format("signal {}", WTERMSIG(status))
                             : fmt::format("exit {}", WEXITSTATUS(status));
}

FolderCommand::FolderCommand(std::vector<std::string> words) : words_(std::move(words)) {
  if (std::ranges::none_of(
          words_, [](const std::string& word) { return word.find(folder_mark) != std::string::npos; }))
    throw bad_input(
        "the command has no {0}, which stands for the folder to try, as in: -- python check.py {0}",
        folder_mark);
}

std::optional<FolderCommand::Result> FolderCommand::run(const FolderFiles& files, Spool& spool) const {
  const ScratchFolder scratch;
  const std::filesystem::path folder = scratch.path() / "part";
  write_test_folder(folder, files, spool);
  std::vector<std::string> words;
  for (const std::string& word : words_) words.push_back(with_folder(word, folder.string()));
  const TemporaryFile log = open_temporary_file();
  if (!log.file)
    throw system_failure("cannot make a temporary file for the command's output: {}", errno_text());
  const std::optional<int> status =
      ChildProcess::start_command(std::move(words), log.file).wait_unless_signalled();
  // Ctrl-C reaches the command too, whose end then says nothing of the part.
  if (!status || DeferredSignals::is_waiting()) return std::nullopt;
  return Result{*status, last_lines(log.file)};
}

}  // namespace tensorop

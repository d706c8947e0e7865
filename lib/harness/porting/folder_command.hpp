#pragma once

#include "editing/part_writer.hpp"

namespace tensorop {

/// A user's command, which is run on test folders that lie in a temporary one.
class FolderCommand {
 public:
  struct Result {
    int status = 0;          ///< As waitpid gives it.
    std::string last_words;  ///< The end of what it printed.

    [[nodiscard]] bool failed() const { return status != 0; }
    /// "exit 1", or "signal 11".
    [[nodiscard]] std::string ending() const;
  };

  /// "{}" in a word stands for the folder. Throws `bad_input` if no word has that.
  explicit FolderCommand(std::vector<std::string> words);

  /// Nothing if it was interrupted. Signals must be deferred, so that the folder is removed then too.
  [[nodiscard]] std::optional<Result> run(const FolderFiles& files, Spool& spool) const;

 private:
  std::vector<std::string> words_;
};

}  // namespace tensorop

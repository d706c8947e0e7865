#pragma once

#include "harness/porting/extract.hpp"
#include "harness/porting/folder_command.hpp"

namespace tensorop {

struct BisectReport {
  struct Try {
    std::int64_t nodes = 0;
    FolderCommand::Result result;
  };

  std::vector<Try> tries;        ///< The first is of the whole model.
  PartSummary part;              ///< The smallest that failed, which is in the folder.
  FolderCommand::Result result;  ///< The command's, on that.
};

struct BisectOptions {
  std::filesystem::path folder;
  std::function<void(const BisectReport&)> on_try = [](const BisectReport&) {};
  /// A signal then ends the process.
  std::function<void(const BisectReport&)> on_interruption = [](const BisectReport&) {};
};

/// Finds a smallest part on which the command fails. The folder always has the smallest so far. Throws
/// `bad_input` if the command passes on the whole model.
BisectReport bisect(const ModelFile& file, const ModelInputs& inputs, const FolderCommand& command,
                    const RunPlace& place, const BisectOptions& options);

}  // namespace tensorop

#pragma once

#include "harness/cases/request.hpp"
#include "harness/compare/tolerance.hpp"
#include "harness/execute/device_choice.hpp"
#include "harness/execute/kernel_selection.hpp"
#include "io/output_files.hpp"
#include "tensor/stopwatch.hpp"

namespace tensorop {

/// What `run` is asked to do, with an operator, a chain or a model.
struct RunOptions {
  std::vector<std::string> outputs;  ///< As -o takes them.
  std::vector<std::string> expect;
  KernelSelection kernels;
  StatedTolerance tolerance;
  bool verify = false;
  bool dry_run = false;  ///< It then looks for a device only if one was named.
  bool force = false;
  Stopwatch since_start;
  std::function<void(std::string_view)> on_note = [](std::string_view) {};
  /// Any thread may call it.
  std::function<void(std::int64_t done, std::int64_t total, std::string_view label)> on_progress =
      [](std::int64_t, std::int64_t, std::string_view) {};

  /// A check of the reference against itself, or of a forced kernel on it, would mean nothing.
  [[nodiscard]] IfNoneCan if_none_can(bool is_forced = false) const {
    return verify || is_forced ? IfNoneCan::refuse : IfNoneCan::take_reference;
  }
  /// For outputs that must replace none of the files that are `read`.
  [[nodiscard]] OutputFiles output_files(const Request& request,
                                         std::span<const std::filesystem::path> read) const {
    std::vector<std::string> arguments = expect;
    for (const Request& step : steps_of(request)) {
      arguments.insert(arguments.end(), step.inputs.begin(), step.inputs.end());
      arguments.insert(arguments.end(), step.params.begin(), step.params.end());
    }
    return {{force, dry_run, arguments, on_note}, FilesRead(read)};
  }
};

}  // namespace tensorop

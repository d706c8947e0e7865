#pragma once

#include "harness/execute/findings.hpp"
#include "harness/runners/run_options.hpp"
#include "runtime/phases.hpp"
#include "runtime/timer.hpp"

namespace tensorop {

/// What `run` did, or with --dry-run would do.
struct RunReport {
  Operation operation;
  std::vector<std::string> input_names;
  std::vector<std::string> members;       ///< As in OpenRequest.
  std::vector<std::string> output_paths;  ///< May be fewer than the outputs.
  bool takes_standard_output = false;
  std::optional<DeviceInfo> device;
  std::vector<std::string> kernels;
  std::int64_t shards = 1;

  bool dry_run = false;  ///< If so, the rest is empty.
  std::vector<TensorReader> outputs;
  std::string stored_tuning;  ///< The winner of `bench --tune`, where one was used.
  KernelTime kernel;
  Phases phases;  ///< `setup` includes finding the device. No two overlap, but for the background ones.
  double check_seconds = 0;
  double total_seconds = 0;

  struct Check {
    std::string flag;  ///< "verify", "expect" or "redraw".
    int output = 0;
    std::string against;
    Comparison comparison;
  };
  std::vector<Check> checks;
  std::vector<WriteFault> write_faults;  ///< Of a user's kernel.

  std::vector<RunReport>
      earlier;  ///< In a chain, the steps before this one. The phases here are those of all.

  /// With the earlier steps'.
  [[nodiscard]] double kernel_seconds() const;
  /// The worst status of any check.
  [[nodiscard]] CaseStatus verdict() const;
};

/// Runs an operator or a chain from its input files to its output files, and checks it. Whatever headers can
/// show to be wrong is refused before any work.
RunReport run_chain(Request request, const DeviceChoice& devices, const RunOptions& options);

}  // namespace tensorop

#pragma once

// One operator of `run`: the only one, or a step of a chain.

#include <memory>
#include <optional>
#include <vector>

#include "cli/long_progress.hpp"
#include "commands/run.hpp"
#include "harness/cases/tuning_store.hpp"
#include "runtime/session.hpp"

namespace tensorop {

/// What the steps of one command share.
struct RunContext {
  RunContext(const RunArguments& given, Stopwatch since_start);

  /// Frees what is on the devices, and adds their work to `phases`.
  void end_sessions();

  const RunArguments& arguments;
  Devices devices;
  std::int64_t max_memory;
  std::shared_ptr<Spool> spool;
  Sessions sessions;
  TuningStore tuning;
  LongProgress progress;
  Stopwatch watch;  ///< Since the last phase ended.
  Phases phases;
  double check_seconds = 0;
};

struct RunStep {
  const OpenRequest& request;
  bool is_first = true;
  CheckedRun* last = nullptr;  ///< Only the last step has files to write, and goldens.
};

/// For --dry-run: adds the device and the kernels to the report, if a device was named.
void plan_step(RunContext& context, const RunStep& step, RunReport& report);

/// Computes and checks. `carried` is the first output of the step before, and then its own; the last saves
/// all.
void execute_step(RunContext& context, const RunStep& step, std::optional<Value>& carried, RunReport& report);

}  // namespace tensorop

#pragma once

// Runs an operation from stores to stores, holding no more than a shard of it at a time.

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "io/files/spool.hpp"
#include "runtime/job.hpp"
#include "runtime/schedule.hpp"

namespace tensorop {

struct StreamEnds {
  std::vector<std::shared_ptr<const Store>> inputs;
  std::vector<std::shared_ptr<Store>> outputs;
};

/// Hears how much of the work is done. One thread calls it at a time.
using ProgressReport = std::function<void(std::int64_t done, std::int64_t total)>;

struct StreamOptions {
  bool guard_outputs = false;  ///< As in JobOptions.
  ProgressReport progress;
};

struct StreamTimes {
  KernelTime kernel{.timer = Timer::device};  ///< Of all shards.
  JobPhases phases;
  std::int64_t shards = 0;
  std::vector<std::string> kernels;  ///< Those that ran.
};

/// Tensors between stages go to `spool`.
StreamTimes stream(Device& device, const Schedule& schedule, const StreamEnds& ends, Spool& spool,
                   const StreamOptions& options = {});

}  // namespace tensorop

#pragma once

// Runs a sharded operation from stores to stores, holding no more than one shard of it at a time.

#include <memory>
#include <string>
#include <vector>

#include "runtime/driver.hpp"
#include "runtime/schedule.hpp"

namespace tensorop {

struct StreamEnds {
  std::vector<std::shared_ptr<const Store>> inputs;
  std::vector<std::shared_ptr<Store>> outputs;
  std::vector<std::shared_ptr<Store>> temporaries;
};

/// As in PrepareOptions.
struct StreamOptions {
  bool guard_outputs = false;
  bool timed = true;
  ProgressReport progress;
};

struct StreamResult {
  KernelTime time;
  std::int64_t shards = 0;
  std::vector<std::string> kernels;
};

StreamResult stream_shards(Driver& driver, const Schedule& schedule, const StreamEnds& ends,
                           const StreamOptions& options);

}  // namespace tensorop

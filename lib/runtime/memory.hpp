#pragma once

#include <cstdint>

namespace tensorop {

/// How --max-memory is shared out. What is left over is for the driver and the allocator.
struct MemoryShares {
  explicit constexpr MemoryShares(std::int64_t limit)
      : device(limit / 2), staging(limit / 8), spool(limit / 8), reference(limit / 2) {}

  std::int64_t device;     ///< The device's buffers, and a shard's tables.
  std::int64_t staging;    ///< Data on its way to or from a device.
  std::int64_t spool;      ///< Tensors that have no file to lie in.
  std::int64_t reference;  ///< The reference's inputs. No shard is held at that time.
};

/// Half of the host's memory, or of its control group's limit; at most a quarter of `ulimit -v` or `-d`. Free
/// memory plays no part, so that results do not depend on what else is running.
std::int64_t default_max_memory();

}  // namespace tensorop

#pragma once

#include "harness/bench/sampling.hpp"
#include "harness/execute/chain.hpp"
#include "harness/models/model_setup.hpp"

namespace tensorop {

/// One whole pass of a model or a chain on one device. Times are in seconds.
struct Latency {
  Timing timing;       ///< From the first launch to the last, gaps included.
  double wall = 0;     ///< The same by the host's clock, with nothing held.
  double prepare = 0;  ///< What is done once: work on constants, packing and the memory's plan.
  std::int64_t launches = 0;
  std::int64_t segments = 0;
};

// These run the operations one by one, and then repeat that as a Pass. They throw `mismatch` unless it gives
// the same bits.

Latency measure_latency(ModelSetup& setup, ModelRunner& runner, const Target& target);
Latency measure_latency(const Chain& chain, const Target& target, const Target& host,
                        const KernelSelection& kernels);

}  // namespace tensorop

#include "harness/bench/copy_rate.hpp"

#include <algorithm>

#include "harness/bench/tuner.hpp"
#include "harness/cases/request.hpp"
#include "runtime/memory.hpp"
#include "tensor/error.hpp"

namespace tensorop {
namespace {

std::int64_t bytes_to_copy(const DeviceInfo& device) {
  if (device.api == Api::ref) return 4 << 20;
  const Features& features = device.features;
  std::int64_t bytes = std::min<std::int64_t>((features.gpu ? 512 : 64) << 20, features.max_buffer_bytes);
  if (features.memory_bytes > 0) bytes = std::min(bytes, features.memory_bytes / 8);
  // In shards, it would time their launches, and under a small limit take minutes.
  return std::min(bytes, std::max<std::int64_t>(MemoryShares(device.max_memory).device / 4, 16));
}

}  // namespace

double measure_copy_rate(Session& session) {
  const OpenRequest request = open_request(
      {.op = "copy", .inputs = {fmt::format("rand:u32:{}", bytes_to_copy(session.device()) / 4)}});
  const Operation& copy = request.operation;
  Job job(copy, values_of(load_inputs(request)), {.sampled = true});
  Execution execution(session, job);

  std::vector<std::string> candidates = tuning_candidates(session.device(), copy);
  // On a processor the others gain nothing, and each takes a second to compile or to run.
  if (candidates.empty() || !session.device().gpu()) candidates.resize(1);
  const Search found = search(candidates, [&](const std::string& candidate, const Budget& budget) {
    return try_candidate(execution, job, 1, candidate, budget);
  });
  if (found.winner.empty() && !found.trials.front().fault.empty()) {
    throw system_failure("a plain copy failed: {}", found.trials.front().fault);
  }
  double rate = 0;
  for (const Trial& trial : found.trials) {
    if (trial.timing.median > 0) rate = std::max(rate, static_cast<double>(copy.bytes) / trial.timing.median);
  }
  return rate;
}

}  // namespace tensorop

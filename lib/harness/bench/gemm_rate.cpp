#include "harness/bench/gemm_rate.hpp"

#include <algorithm>

#include "harness/bench/sampling.hpp"
#include "harness/cases/request.hpp"
#include "harness/execute/execution.hpp"
#include "plan/if_supported.hpp"
#include "runtime/memory.hpp"
#include "tensor/error.hpp"

namespace tensorop {
namespace {

double seconds_for_square(Session& session, DType type, std::int64_t side) {
  const std::string matrix = fmt::format("rand:{0}:{1}x{1}", name_of(type), side);
  const OpenRequest request =
      open_request({.op = is_float(type) ? "mat_mul" : "mat_mul_integer", .inputs = {matrix, matrix}});
  Job job(request.operation, values_of(load_inputs(request)), {.sampled = true});
  Execution execution(session, job);
  execution.run();
  const std::string fault = job.check(execution.outcome()).result().report;
  if (!fault.empty()) throw system_failure("a plain product failed: {}", fault.substr(0, fault.find('\n')));
  return sample({[&] { return execution.run(); }, 1, clock_warm_up(session.device())}, {}).median;
}

}  // namespace

double measure_gemm_rate(Session& session, DType type) {
  constexpr std::int64_t longest_side = 4096;
  // The next size has 64 times the work.
  constexpr double quick_enough_to_grow = 4e-3;
  const auto rate_of = [](std::int64_t side, double seconds) {
    return static_cast<double>(2 * side * side * side) / seconds;
  };
  std::int64_t side = session.device().gpu() ? 1024 : 256;
  // With room for the operands' copies, so that it is not run in shards.
  const auto fits = [&](std::int64_t one) {
    return 8 * one * one * size_of(type) <= MemoryShares(session.device().max_memory).device;
  };
  while (side > 1 && !fits(side)) side /= 2;
  std::optional<double> seconds = seconds_for_square(session, type, side);
  double rate = rate_of(side, *seconds);
  while (seconds && *seconds < quick_enough_to_grow && side < longest_side && fits(4 * side)) {
    side *= 4;
    seconds = if_supported([&] { return seconds_for_square(session, type, side); });
    if (seconds) rate = std::max(rate, rate_of(side, *seconds));
  }
  return rate;
}

}  // namespace tensorop

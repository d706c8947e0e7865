#include "harness/selftest/runner.hpp"

#include <algorithm>

#include "harness/compare/check.hpp"
#include "harness/compare/compare_report.hpp"
#include "ops/registry.hpp"
#include "tensor/error.hpp"
#include "tensor/stopwatch.hpp"

namespace tensorop {

bool lacks_arithmetic(const Limits& limits, const OperatorSchema& schema, DType type) {
  return !schema.only_moves && !computes_in(limits, type);
}

std::vector<std::string> candidates_with_kernel(const SelfTestCase& test, const DeviceInfo& device,
                                                const Operation& operation) {
  if (device.backend == Backend::ref) return {""};
  if (lacks_arithmetic(device.limits, find_operator(operation.name), operation.data_type())) return {};
  std::vector<std::string> candidates = tuning_candidates(device, operation);
  if (candidates.empty()) throw unsupported("it would be run in shards, where no kernel can be forced");
  std::erase_if(candidates, [&](const std::string& candidate) {
    const auto has = [&](std::string_view word) {
      return (candidate + ' ').find(std::string(word) + ' ') != std::string::npos;
    };
    return !has(test.kernel) || !has(test.setting);
  });
  return candidates;
}

std::optional<SelfTestResult> run_selftest_case(const SelfTestCase& test, Session& session,
                                                std::uint64_t seed) {
  const Stopwatch stopwatch;
  const OpenRequest request = test.open(seed);
  const Operation& operation = request.operation;
  const std::vector<Tensor> inputs = load_inputs(request);
  SelfTestResult result{.outcome = {.name = test.name(), .device = session.device()},
                        .group = find_operator(operation.name).group,
                        .type = operation.data_type()};
  CaseResult& outcome = result.outcome;
  try {
    const std::vector<std::string> candidates = candidates_with_kernel(test, session.device(), operation);
    if (candidates.empty()) return std::nullopt;
    outcome.kernels = planned_kernels(session.device(), operation, candidates.front());
    Executable executable = session.prepare(
        operation, values_of(inputs),
        {.candidate = candidates.front(), .forced = !candidates.front().empty(), .guard_outputs = true});
    executable.run();
    outcome.message = Check(operation, values_of(inputs)).fault_in(executable.outputs());
    if (!outcome.message.empty()) outcome.status = CaseStatus::failed;
  } catch (const Error& error) {
    outcome.status = status_for(error.code());
    outcome.message = error.what();
  }
  outcome.seconds = stopwatch.seconds();
  return result;
}

}  // namespace tensorop

#include "harness/selftest/runner.hpp"

#include <algorithm>

#include "harness/compare/compare_report.hpp"
#include "harness/compare/verify.hpp"
#include "ops/registry.hpp"
#include "tensor/error.hpp"
#include "tensor/stopwatch.hpp"

namespace tensorop {

bool lacks_arithmetic(const Limits& limits, const OperatorSchema& schema, DType type) {
  return size_of(type) == 8 && schema.group != "Movement" &&
         !(is_float(type) ? limits.float64 : limits.int64);
}

std::vector<std::string> candidates_with_kernel(const SelfTestCase& test, const DeviceInfo& device,
                                                const Operation& operation, std::span<const Tensor> inputs) {
  if (device.backend == Backend::ref) return {""};
  if (lacks_arithmetic(device.limits, find_operator(operation.name), operation.inputs.front().dtype))
    return {};
  std::vector<std::string> candidates = tuning_candidates(device, operation, inputs);
  if (candidates.empty()) throw unsupported("it would be cut into windows, where no kernel can be forced");
  std::erase_if(candidates, [&](const std::string& candidate) {
    const auto has = [&](std::string_view word) {
      return (candidate + ' ').find(std::string(word) + ' ') != std::string::npos;
    };
    return !has(test.kernel) || !has(test.setting);
  });
  return candidates;
}

std::string first_mismatch(Job& job, const Operation& operation, std::span<const Tensor> inputs) {
  job.run();
  for (int output = 0; output < std::ssize(operation.outputs); ++output) {
    const Comparison comparison =
        verify(operation, inputs, output, job.download(output), tolerance_for(operation, output, inputs));
    if (!comparison.match()) return fmt::format("output {}: {}", output + 1, comparison_text(comparison));
  }
  return "";
}

std::optional<SelfTestResult> run_selftest_case(const SelfTestCase& test, const Target& target,
                                                std::uint64_t seed) {
  const Stopwatch stopwatch;
  const OpenRequest request = open_request(test.request(seed));
  const Operation& operation = request.operation;
  const std::vector<Tensor> inputs = load_inputs(request);
  SelfTestResult result{.outcome = {.name = test.name(), .device = target.info},
                        .group = find_operator(operation.name).group,
                        .type = inputs.front().dtype()};
  CaseResult& outcome = result.outcome;
  try {
    const std::vector<std::string> candidates = candidates_with_kernel(test, target.info, operation, inputs);
    if (candidates.empty()) return std::nullopt;
    result.kernels = planned_kernels(target.info, operation, inputs, candidates.front());
    Job job(target, operation, inputs, {.tuning = candidates.front(), .guard_outputs = true});
    outcome.message = first_mismatch(job, operation, inputs);
    if (!outcome.message.empty()) outcome.status = CaseStatus::failed;
  } catch (const Error& error) {
    outcome.status = status_for(error.code());
    outcome.message = error.what();
  }
  outcome.seconds = stopwatch.seconds();
  return result;
}

}  // namespace tensorop

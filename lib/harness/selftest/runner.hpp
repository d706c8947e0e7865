#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "harness/cases/case_result.hpp"
#include "harness/selftest/cases.hpp"
#include "ops/schema.hpp"
#include "runtime/job.hpp"

namespace tensorop {

/// Whether an operator computes with a 64-bit type that the device does not claim.
bool lacks_arithmetic(const Limits& limits, const OperatorSchema& schema, DType type);

/// Those of `tuning_candidates` that use the case's kernel, the preferred one first. There are none where the
/// kernel is meant for other devices, or the case needs 64-bit arithmetic that the device does not claim.
/// Throws `unsupported` for any other obstacle.
std::vector<std::string> candidates_with_kernel(const SelfTestCase& test, const DeviceInfo& device,
                                                const Operation& operation, std::span<const Tensor> inputs);

/// Runs a job, and reports its first output that is not the reference's; empty if all are.
std::string first_mismatch(Job& job, const Operation& operation, std::span<const Tensor> inputs);

struct SelfTestResult {
  CaseResult outcome;
  std::string group;        ///< The operator's.
  DType type = DType::f32;  ///< The first input's.
  std::vector<std::string> kernels;
};

/// Runs a case with guard bytes. Gives nothing where it is not meant for the device.
std::optional<SelfTestResult> run_selftest_case(const SelfTestCase& test, const Target& target,
                                                std::uint64_t seed);

}  // namespace tensorop

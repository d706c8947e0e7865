#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "harness/cases/case_result.hpp"
#include "harness/selftest/cases.hpp"
#include "harness/selftest/supervisor.hpp"
#include "ops/schema.hpp"
#include "runtime/session.hpp"

namespace tensorop {

/// Whether an operator computes with a 64-bit type that the device does not claim.
bool lacks_arithmetic(const Features& features, const OperatorSchema& schema, DType type);

/// Those of `tuning_candidates` that use the case's kernel, the preferred one first. There are none where the
/// kernel is meant for other devices, or the case needs 64-bit arithmetic that the device does not claim.
/// Throws `unsupported` for any other reason that it cannot run.
std::vector<std::string> candidates_with_kernel(const SelfTestCase& test, const DeviceInfo& device,
                                                const Operation& operation);

struct SelfTestResult {
  CaseResult outcome;
  std::string group;        ///< The operator's.
  DType type = DType::f32;  ///< The first input's.
  /// Whether a kernel faulted or wrote astray, after which the process's other results would be in doubt.
  bool spoils_driver = false;
  bool hung = false;
};

/// Runs a case with guard bytes, on its own kernel: no other stands in for one that the driver refuses.
/// A crash or a hang fails it. Gives nothing where it is not meant for the device.
std::optional<SelfTestResult> run_selftest_case(const SelfTestCase& test, Session& session,
                                                std::uint64_t seed, Journal& journal);

}  // namespace tensorop

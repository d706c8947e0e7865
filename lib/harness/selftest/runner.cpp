#include "harness/selftest/runner.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "harness/compare/check.hpp"
#include "harness/compare/compare_report.hpp"
#include "io/text/json_text.hpp"
#include "ops/registry.hpp"
#include "tensor/error.hpp"
#include "tensor/stopwatch.hpp"

namespace tensorop {
namespace {

PrepareOptions forcing(const SelfTestCase& test, const std::string& candidate) {
  PrepareOptions options{.candidate = candidate, .forced = !candidate.empty(), .guard_outputs = true};
  if (test.in_slices) options.dispatch_work = 1;
  return options;
}

Executable prepare_forced(const SelfTestCase& test, Session& session, const Operation& operation,
                          const std::vector<Value>& inputs, const std::string& candidate) try {
  return session.prepare(operation, inputs, forcing(test, candidate));
} catch (const KernelTooLarge&) {
  // The same kernel, with whatever other settings fit.
  const std::string loose = test.kernel.empty() ? "" : fmt::format("{} {}", test.kernel, test.setting);
  return session.prepare(operation, inputs, forcing(test, loose));
}

// As text, for the journal.
std::string verdict_on(const SelfTestCase& test, Session& session, const OpenRequest& request,
                       const std::string& candidate) {
  const Stopwatch stopwatch;
  const std::vector<Value> inputs = values_of(load_inputs(request));
  ExitCode code = ExitCode::ok;
  std::string message;
  try {
    Executable executable = prepare_forced(test, session, request.operation, inputs, candidate);
    executable.run();
    message = Check(request.operation, inputs).fault_in(executable.outputs());
    if (!message.empty()) code = ExitCode::mismatch;
  } catch (const Error& error) {
    code = error.code();
    message = error.what();
  }
  return dump_json({{"code", code}, {"message", message}, {"seconds", stopwatch.seconds()}});
}

}  // namespace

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
                                                std::uint64_t seed, Journal& journal) {
  const OpenRequest request = test.open(seed);
  const Operation& operation = request.operation;
  SelfTestResult result{.outcome = {.name = test.name(), .device = session.device()},
                        .group = find_operator(operation.name).group,
                        .type = operation.data_type()};
  CaseResult& outcome = result.outcome;
  std::vector<std::string> candidates;
  try {
    candidates = candidates_with_kernel(test, session.device(), operation);
    if (candidates.empty()) return std::nullopt;
    outcome.kernels = planned_kernels(session.device(), operation, candidates.front());
  } catch (const Error& error) {
    outcome.status = status_for(error.code());
    outcome.message = error.what();
    return result;
  }

  const Journal::Entry entry = journal.once(session.device().id + ' ' + test.name(), [&] {
    return verdict_on(test, session, request, candidates.front());
  });
  const Json verdict =
      entry.accident ? Json{{"code", ExitCode::mismatch}, {"message", entry.text}, {"seconds", entry.seconds}}
                     : Json::parse(entry.text);
  const auto code = verdict.at("code").get<ExitCode>();
  outcome.status = status_for(code);
  outcome.message = verdict.at("message").get<std::string>();
  outcome.seconds = verdict.at("seconds").get<double>();
  result.hung = entry.hung;
  result.spoils_driver = code == ExitCode::system_failure;
  return result;
}

}  // namespace tensorop

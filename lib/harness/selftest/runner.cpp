#include "harness/selftest/runner.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "harness/execute/execution.hpp"
#include "io/text/json_text.hpp"
#include "ops/registry.hpp"
#include "tensor/error.hpp"
#include "tensor/stopwatch.hpp"

namespace tensorop {
namespace {

Outcome execute_forced(const SelfTestCase& test, Session& session, const Job& job,
                       const std::string& candidate) {
  PrepareOptions options{.guard_outputs = true};
  if (test.in_slices) options.dispatch_work = 1;
  try {
    return execute(session, job, {candidate}, options);
  } catch (const KernelTooLarge&) {
    // The same kernel, with whatever other settings fit.
    return execute(session, job, {test.kernel.empty() ? "" : fmt::format("{} {}", test.kernel, test.setting)},
                   options);
  }
}

// As text, for the journal.
std::string verdict_on(const SelfTestCase& test, Session& session, const OpenRequest& request,
                       const std::string& candidate) {
  const Stopwatch stopwatch;
  Job job(request.operation, values_of(load_inputs(request)));
  ExitCode code = ExitCode::ok;
  std::string message;
  try {
    message = job.check(execute_forced(test, session, job, candidate)).result().report;
    if (!message.empty()) code = ExitCode::mismatch;
  } catch (const Error& error) {
    code = error.code();
    message = error.what();
  }
  return dump_json({{"code", code}, {"message", message}, {"seconds", stopwatch.seconds()}});
}

}  // namespace

bool lacks_arithmetic(const Features& features, const OperatorSchema& schema, DType type) {
  return !schema.only_moves && !computes_in(features, type);
}

std::vector<std::string> candidates_with_kernel(const SelfTestCase& test, const DeviceInfo& device,
                                                const Operation& operation) {
  if (device.api == Api::ref) return {""};
  if (lacks_arithmetic(device.features, find_operator(operation.name), operation.data_type())) return {};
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

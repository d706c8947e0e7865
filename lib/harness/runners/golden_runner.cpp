#include "harness/runners/golden_runner.hpp"

#include <fnmatch.h>

#include <algorithm>

#include "harness/cases/input_guard.hpp"
#include "harness/compare/compare_report.hpp"
#include "harness/compare/only_nans.hpp"
#include "harness/execute/second_draw.hpp"
#include "harness/models/chain_bounds.hpp"
#include "io/files/folders.hpp"
#include "io/tensor_output.hpp"
#include "ops/registry.hpp"
#include "runtime/devices.hpp"
#include "tensor/error.hpp"
#include "tensor/stopwatch.hpp"
#include "tensor/text.hpp"

namespace tensorop {
namespace {

namespace fs = std::filesystem;

/// The file of a golden that `update` may write: a .npy of its own, not a member, an inline tensor or an
/// input.
std::optional<fs::path> npy_golden(const Case& test, std::size_t output) {
  if (test.expected_inputs.contains(output)) return std::nullopt;
  const std::string& text = test.expect[output];
  const fs::path& folder = test.request.folder;
  const fs::path path = folder / text;
  const bool plain = source_file(text, folder) == path && fold_name(path.extension().string()) == ".npy";
  return plain ? std::optional(path) : std::nullopt;
}

bool is_missing(const fs::path& file) {
  std::error_code error;
  return !fs::exists(file, error);
}

/// The message with which a request is refused. A misspelt operator or file would be refused too, and the
/// case would pass without testing anything; so those throw.
std::string refusal_of(const Request& request, Session& host) {
  for (const Request& step : steps_of(request)) find_operator(step.op);
  for (const fs::path& file : files_named(request)) {
    if (is_missing(file))
      throw bad_input("{} does not exist, which does not count as a refusal", file.string());
  }
  try {
    Chain(request).walk([&](const ChainStep& step) {
      const Job job = step.job(step.load(), {});
      return step.is_last ? std::vector<Value>() : execute(host, job).outputs;
    });
  } catch (const Error& error) {
    if (error.code() != ExitCode::bad_input) throw;
    return fmt::format("refused, as expected: {}", error.what());
  }
  throw Error(ExitCode::mismatch, "the case should be refused, but it was accepted");
}

CaseStatus status_after(const std::exception& exception) {
  const auto* error = dynamic_cast<const Error*>(&exception);
  return error != nullptr ? status_for(error->code()) : CaseStatus::failed;
}

/// Whether an `xfail` pattern names the device: by back end, by id, by part of its name, or as a glob on
/// either.
bool device_matches(const std::string& pattern, const DeviceInfo& device) {
  if (names_an_api(pattern)) return pattern == name_of(device.api);
  const auto matches = [](const std::string& glob, const std::string& text) {
    return fnmatch(glob.c_str(), text.c_str(), FNM_CASEFOLD) == 0;
  };
  const bool is_glob = pattern.find_first_of("*?[") != std::string::npos;
  return pattern == "all" || matches(pattern, device.id) ||
         matches(is_glob ? pattern : "*" + pattern + "*", device.name);
}

void apply_xfail(const Case& test, CaseResult& result) {
  const auto names_device = [&](const std::string& pattern) {
    return device_matches(pattern, result.device);
  };
  const bool is_judged = result.status == CaseStatus::passed || result.status == CaseStatus::failed;
  if (!is_judged || std::ranges::none_of(test.xfail, names_device)) return;
  result.expected_failure = result.status == CaseStatus::failed;
  result.status = result.expected_failure ? CaseStatus::passed : CaseStatus::failed;
  result.message = result.expected_failure ? "expected failure (xfail): " + result.message
                                           : "unexpected pass: remove this device from the case's \"xfail\"";
}

}  // namespace

struct GoldenRunner::LoadedStep {
  OpenRequest request;
  Job job;                    ///< It lacks the goldens that `update` is to write.
  std::int64_t stated = 0;    ///< How many of its outputs the case names goldens for.
  std::vector<Value> actual;  ///< Of the device in hand.
};

GoldenRunner::GoldenRunner(DeviceChoice devices, GoldenOptions options)
    : devices_(std::move(devices)), sessions_({.on_note = options.on_note}), options_(std::move(options)) {
  if (!options_.save_failures.empty()) failures_.emplace(options_.save_failures);
  targets_ = devices_.targets();
}

GoldenRunner::Step GoldenRunner::load(const Case& test, const ChainStep& step) const {
  const StatedTolerance stated = step.share_of(options_.tolerance.over(test.tolerance), !test.expect.empty());
  Step loaded = std::make_shared<LoadedStep>(
      LoadedStep{step.request, step.job(step.load(), {stated}), step.is_last ? std::ssize(test.expect) : 0});
  Request request = test.request;
  request.seed = options_.seed.value_or(request.seed);
  for (int i = 0; i < loaded->stated; ++i) {
    std::optional<TensorReader>& expected = loaded->job.goldens.emplace_back();
    const auto golden = npy_golden(test, i);
    if (golden && is_missing(*golden)) {
      if (options_.update) continue;
      throw bad_input("the golden {} does not exist; --update writes it", golden->string());
    }
    try {
      expected = open_golden(test.expect[i], request, step.request.operation, i).load();
    } catch (const Error&) {
      if (!golden || !options_.update || !options_.force) throw;
    }
  }
  return loaded;
}

std::optional<std::string> GoldenRunner::update(const Case& test, Job& job, int output,
                                                const Tensor& result) {
  if (test.expected_inputs.contains(output))
    return fmt::format("{} is also an input, which --update never replaces", test.expect[output]);
  const auto golden = npy_golden(test, output);
  if (!golden) return "--update writes only .npy files";
  // A golden written in this run is another case's answer; replacing it would hide that they disagree.
  if (fresh_.contains(destination_of(*golden)))
    return fmt::format("{} was just written for another case", golden->string());
  if (job.golden(output) != nullptr && !options_.force)
    return fmt::format("{} was kept; --force replaces it", golden->string());
  if (const Comparison comparison = job.reference().against_reference(output, result); !comparison.match()) {
    return fmt::format("{} was not written, since the reference does not confirm this result: {}",
                       golden->string(), comparison_text(comparison));
  }
  try {
    if (golden->has_parent_path()) make_folder(golden->parent_path());
    save_tensor(golden->string(), result);
  } catch (const Error& error) {
    write_failure_ = std::max(write_failure_, std::optional(error.code()));
    throw;
  }
  written_.push_back(golden->lexically_normal());
  fresh_.insert(destination_of(*golden));
  return std::nullopt;
}

// A user's kernel is what the case tests, so it never supplies the answer.
void GoldenRunner::update_from_reference(const Case& test, Job& job) {
  for (int output = 0; output < std::ssize(test.expect); ++output) {
    const Tensor& answer = job.reference().answer(output);
    std::optional<TensorReader>& expected = job.goldens[output];
    if (expected && job.reference().against_golden(output, answer, *expected).match()) continue;
    if (!update(test, job, output, answer) || !expected) expected = answer;
  }
}

CheckResult GoldenRunner::report_or_update(const Case& test, LoadedStep& step, const Findings& found,
                                           bool may_update) {
  CheckResult all;
  for (const auto& [kind, output, comparison] : found.comparisons) {
    const bool is_stated = output < step.stated;
    const bool is_missing = is_stated && kind != Finding::Kind::golden;
    if (!is_missing && comparison.match()) continue;
    std::string fault = is_missing ? "" : comparison_text(comparison);
    if (options_.update && is_stated && !step.request.operation.own_kernel) {
      const std::optional<std::string> reason =
          may_update ? update(test, step.job, output, step.actual[output].reader().read_all())
                     : "its golden was not written, since the reference does not confirm an earlier step";
      if (!reason) continue;
      fault += (fault.empty() ? "" : "\n  ") + *reason;
    }
    all.add(is_missing ? CaseStatus::failed : status_of(comparison),
            (step.actual.size() > 1 ? fmt::format("output {}: ", output + 1) : "") + fault);
  }
  if (found.has_only_nans) all.add(CaseStatus::inconclusive, std::string(doubt_of_nans));
  return with_write_faults(found.write_faults, all);
}

CheckResult GoldenRunner::run_step(const Target& target, const Case& test, LoadedStep& step,
                                   CaseResult& result) {
  Session& session = sessions_.on(target);
  const Outcome outcome = execute(session, step.job, options_.kernels, {.guard_outputs = true});
  step.actual = outcome.outputs;
  result.kernel_seconds = result.kernel_seconds.value_or(0) + outcome.time.seconds;
  for (const std::string& kernel : outcome.kernels) {
    if (std::ranges::count(result.kernels, kernel) == 0) result.kernels.push_back(kernel);
  }
  Closeness& closeness = result.closeness.emplace();
  for (int i = 0; i < std::ssize(step.actual); ++i) closeness += step.job.closeness(i, step.actual[i]);
  CheckResult checked = report_or_update(test, step, step.job.check(outcome, Compare::golden_else_reference),
                                         result.status == CaseStatus::passed);
  return checked.status == CaseStatus::passed ? check_second_draw(session, step.job).result() : checked;
}

// Of a chain it keeps the step that failed, with the inputs that the device had.
void GoldenRunner::save_failure_of(LoadedStep& step, CaseResult& result) try {
  std::vector<std::optional<Tensor>> expected(step.request.operation.outputs.size());
  for (int i = 0; i < std::ssize(expected); ++i) {
    if (const TensorReader* golden = step.job.golden(i)) expected[i] = golden->read_all();
    if (i >= step.stated) expected[i] = step.job.reference().answer(i);
  }
  result.saved = failures_.value().save({result, step.request, step.job.options().stated,
                                         tensors_of(step.job.inputs()), tensors_of(step.actual), expected});
} catch (const std::exception& error) {
  result.message += fmt::format("\nthe failure could not be saved: {}", error.what());
}

CaseResult GoldenRunner::run_on(const Target& target, const Case& test, const Chain& chain,
                                const Step& first) {
  const Stopwatch stopwatch;
  CaseResult result{
      .name = test.name, .file = test.file, .device = target.info, .op = first->request.operation.name};
  for (const OpenRequest& step : chain.opened())
    std::ranges::copy(step.members, std::back_inserter(result.members));
  ChainBounds bounds(devices_.reference());
  Step latest;
  try {
    chain.walk([&](const ChainStep& step) {
      latest.reset();
      latest = step.index == 0 ? first : load(test, step);
      if (!test.expect.empty()) bounds.add(step, latest->job);
      const CheckResult checked = run_step(target, test, *latest, result);
      if (checked.status == CaseStatus::failed) throw Error(ExitCode::mismatch, checked.report);
      if (checked.status > result.status) {
        result.status = checked.status;
        result.message = chain.prefix(step.index) + checked.report;
      }
      return latest->actual;
    });
  } catch (const std::exception& error) {
    result.status = status_after(error);
    result.message = error.what();
  }
  const bool wrong = result.status == CaseStatus::failed;
  apply_xfail(test, result);
  if (failures_ && latest && wrong && !result.expected_failure) save_failure_of(*latest, result);
  first->actual.clear();
  result.seconds = stopwatch.seconds();
  return result;
}

std::vector<CaseResult> GoldenRunner::same_on_all(const Case& test, CaseStatus status,
                                                  const std::string& message) const {
  std::vector<CaseResult> results;
  results.reserve(targets_.size());
  for (const Target& target : targets_)
    results.push_back({test.name, test.file, target.info, status, message});
  return results;
}

std::vector<CaseResult> GoldenRunner::run(const Case& test) {
  if (!test.error.empty()) return same_on_all(test, CaseStatus::failed, test.error);
  Request request = test.request;
  request.seed = options_.seed.value_or(request.seed);
  request.fuse = options_.fuse;
  try {
    if (test.refused)
      return same_on_all(test, CaseStatus::passed, refusal_of(request, sessions_.on(devices_.reference())));
    const Chain chain(request);
    const Step first = load(test, {chain.opened().front(), 0, chain.size() == 1});
    const auto& own = first->request.operation.own_kernel;
    if (own && options_.update) update_from_reference(test, first->job);
    // A kernel of the case's own picks its API among those that were named.
    const auto suits = [&](const Target& target) { return !own || target.info.api == own->api; };
    const std::vector<Target> targets = devices_.targets(IfNoneCan::take_best, chain.demand());
    std::vector<CaseResult> results;
    for (const Target& target : targets) {
      if (suits(target) || std::ranges::none_of(targets, suits))
        results.push_back(run_on(target, test, chain, first));
    }
    return results;
  } catch (const std::exception& error) {
    return same_on_all(test, status_after(error), error.what());
  }
}

}  // namespace tensorop

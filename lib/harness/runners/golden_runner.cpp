#include "harness/runners/golden_runner.hpp"

#include <fnmatch.h>

#include <algorithm>

#include "harness/cases/input_guard.hpp"
#include "harness/compare/check.hpp"
#include "harness/compare/compare_report.hpp"
#include "harness/execute/second_draw.hpp"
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
std::string refusal_of(const Request& request) {
  find_operator(request.op);
  for (const fs::path& file : files_named(request)) {
    if (is_missing(file))
      throw bad_input("{} does not exist, which does not count as a refusal", file.string());
  }
  try {
    load_inputs(open_request(request));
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
  if (pattern == "cl" || pattern == "gles" || pattern == "ref") return pattern == name_of(device.backend);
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

struct GoldenRunner::LoadedCase {
  OpenRequest request;
  std::vector<Tensor> inputs;
  StatedTolerance stated;
  std::optional<Check> check;
  /// One for each output. Empty for a golden that `update` is to write.
  std::vector<std::optional<Tensor>> expected;
};

GoldenRunner::GoldenRunner(Devices& devices, const std::vector<std::string>& device_names,
                           GoldenOptions options)
    : devices_(devices), sessions_({.on_note = options.on_note}), options_(std::move(options)) {
  if (!options_.save_failures.empty()) failures_.emplace(options_.save_failures);
  targets_ = devices.find_all(device_names);
  // Beside other devices, standing in could run a case twice on one of them.
  automatic_ = device_names.size() == 1 && device_names.front() == "auto";
}

GoldenRunner::LoadedCase GoldenRunner::load(const Case& test, const Request& request) const {
  LoadedCase loaded{.request = open_request(request), .stated = options_.tolerance.over(test.tolerance)};
  loaded.inputs = load_inputs(loaded.request);
  const Operation& operation = loaded.request.operation;
  loaded.check.emplace(operation, values_of(loaded.inputs), CheckOptions{loaded.stated});
  for (int i = 0; i < std::ssize(operation.outputs); ++i) {
    std::optional<Tensor>& expected = loaded.expected.emplace_back();
    if (i >= std::ssize(test.expect)) {
      expected = loaded.check->answer(i);
      continue;
    }
    const auto golden = npy_golden(test, i);
    if (golden && is_missing(*golden)) {
      if (options_.update) continue;
      throw bad_input("the golden {} does not exist; --update writes it", golden->string());
    }
    try {
      expected = open_golden(test.expect[i], request, operation, i).load();
    } catch (const Error&) {
      if (!golden || !options_.update || !options_.force) throw;
    }
  }
  return loaded;
}

std::optional<std::string> GoldenRunner::update(const Case& test, LoadedCase& loaded, int output,
                                                const Tensor& result) {
  if (test.expected_inputs.contains(output))
    return fmt::format("{} is also an input, which --update never replaces", test.expect[output]);
  const auto golden = npy_golden(test, output);
  if (!golden) return "--update writes only .npy files";
  // A golden written in this run is another case's answer; replacing it would hide that they disagree.
  if (fresh_.contains(destination_of(*golden)))
    return fmt::format("{} was just written for another case", golden->string());
  if (loaded.expected[output] && !options_.force)
    return fmt::format("{} was kept; --force replaces it", golden->string());
  if (const Comparison comparison = loaded.check->against_reference(output, result); !comparison.match()) {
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
void GoldenRunner::update_from_reference(const Case& test, LoadedCase& loaded) {
  for (int output = 0; output < std::ssize(test.expect); ++output) {
    const Tensor& answer = loaded.check->answer(output);
    std::optional<Tensor>& expected = loaded.expected[output];
    if (expected && loaded.check->against_golden(output, answer, *expected).match()) continue;
    if (!update(test, loaded, output, answer) || !expected) expected = answer;
  }
}

CheckResult GoldenRunner::check(const Case& test, LoadedCase& loaded, const std::vector<Tensor>& actual) {
  CheckResult all;
  for (int output = 0; output < std::ssize(actual); ++output) {
    const Tensor& result = actual[output];
    const bool stated = output < std::ssize(test.expect);
    std::string fault;
    CaseStatus status = CaseStatus::failed;
    if (const std::optional<Tensor>& expected = loaded.expected[output]) {
      const Comparison comparison = stated ? loaded.check->against_golden(output, result, *expected)
                                           : loaded.check->against_reference(output, result);
      if (comparison.match()) continue;
      fault = comparison_text(comparison);
      status = status_of(comparison);
    }
    if (options_.update && stated && !loaded.request.operation.own_kernel) {
      const std::optional<std::string> obstacle = update(test, loaded, output, result);
      if (!obstacle) continue;
      fault += (fault.empty() ? "" : "\n  ") + *obstacle;
    }
    all.add(status, (actual.size() > 1 ? fmt::format("output {}: ", output + 1) : "") + fault);
  }
  return all;
}

CaseResult GoldenRunner::run_on(const Target& named, const Case& test, LoadedCase& loaded) {
  const Stopwatch stopwatch;
  const Operation& operation = loaded.request.operation;
  CaseResult result{.name = test.name, .file = test.file, .device = named.info, .op = operation.name};
  std::vector<Tensor> actual;
  try {
    const Target target =
        automatic_ ? devices_.choose("auto", operation, ReferenceFallback::forbidden) : named;
    result.device = target.info;
    Executable executable = sessions_.on(target).prepare(
        operation, values_of(loaded.inputs),
        {.candidate = options_.tuning.find(target.info, operation), .guard_outputs = true});
    result.kernel_seconds = executable.run().seconds;
    result.kernels = executable.kernels();
    for (const Value& output : executable.outputs()) actual.push_back(output.reader().read_all());
    result.closeness.emplace();
    for (std::size_t i = 0; i < actual.size(); ++i) {
      if (loaded.expected[i]) *result.closeness += closeness_of(actual[i], *loaded.expected[i]);
    }
    CheckResult checked = with_strays(executable.strays(), check(test, loaded, actual));
    if (checked.status == CaseStatus::passed)
      checked = check_second_draw(sessions_.on(target), loaded.request, {loaded.stated}).result();
    result.status = checked.status;
    result.message = checked.report;
  } catch (const std::exception& error) {
    result.status = status_after(error);
    result.message = error.what();
  }
  const bool wrong = result.status == CaseStatus::failed;
  apply_xfail(test, result);
  if (failures_ && wrong && !result.expected_failure) {
    try {
      result.saved =
          failures_->save({result, loaded.request, loaded.stated, loaded.inputs, actual, loaded.expected});
    } catch (const std::exception& error) {
      result.message += fmt::format("\nthe failure could not be saved: {}", error.what());
    }
  }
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
  try {
    if (test.refused) return same_on_all(test, CaseStatus::passed, refusal_of(request));
    LoadedCase loaded = load(test, request);
    std::vector<CaseResult> results;
    results.reserve(targets_.size());
    // A kernel of the case's own picks its back end among those that were named.
    const auto& own = loaded.request.operation.own_kernel;
    if (own && options_.update) update_from_reference(test, loaded);
    const auto suits = [&](const Target& target) { return !own || target.info.backend == own->backend; };
    for (const Target& target : targets_) {
      if (suits(target) || std::ranges::none_of(targets_, suits))
        results.push_back(run_on(target, test, loaded));
    }
    return results;
  } catch (const std::exception& error) {
    return same_on_all(test, status_after(error), error.what());
  }
}

}  // namespace tensorop

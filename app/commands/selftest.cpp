#include <fmt/ranges.h>
#include <sys/utsname.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <nlohmann/json.hpp>
#include <set>

#include "backend/device_label.hpp"
#include "cli/command.hpp"
#include "cli/help.hpp"
#include "cli/shared_flags.hpp"
#include "harness/cases/case_file.hpp"
#include "harness/selftest/runner.hpp"
#include "report/device_report.hpp"
#include "report/report.hpp"
#include "report/table.hpp"
#include "runtime/devices.hpp"

namespace tensorop {
namespace {

constexpr double default_timeout = 120;

struct SelfTestArguments {
  std::vector<std::string> filters;
  std::optional<std::uint64_t> seed;
  double timeout = default_timeout;
  bool allow_unsupported = false;
  DeviceFlags device;
  ReportFlags report;
};

struct DeviceResults {
  DeviceInfo device;
  std::vector<SelfTestResult> results;
  std::vector<std::string> left_out;

  [[nodiscard]] std::int64_t count(CaseStatus status) const {
    return std::ranges::count(results, status, [](const SelfTestResult& one) { return one.outcome.status; });
  }
};

std::int64_t total(const std::vector<DeviceResults>& devices, CaseStatus status) {
  std::int64_t sum = 0;
  for (const DeviceResults& device : devices) sum += device.count(status);
  return sum;
}

std::vector<SelfTestCase> select_cases(const std::vector<std::string>& filters) {
  std::vector<SelfTestCase> selected;
  for (const SelfTestCase& test : selftest_cases()) {
    if (passes_filters(filters, test.name())) selected.push_back(test);
  }
  if (selected.empty())
    throw bad_input("no case matches --filter; a filter matches whole names, so try '*part*'");
  return selected;
}

std::string cell(const Console& console, const DeviceResults& device, const std::string& group, DType type) {
  const auto any = [&](CaseStatus status) {
    return std::ranges::any_of(device.results, [&](const SelfTestResult& result) {
      return result.group == group && result.type == type && result.outcome.status == status;
    });
  };
  if (any(CaseStatus::failed)) return console.styled(Style::bad, "FAIL");
  if (any(CaseStatus::unsupported)) return console.styled(Style::warning, "no");
  return any(CaseStatus::passed) ? console.styled(Style::good, "ok") : console.styled(Style::dim, "-");
}

TextTable groups_by_types(const Console& console, const DeviceResults& device) {
  TextTable table;
  std::vector<std::string> heading{""};
  for (const DType type : standard_dtypes) heading.push_back(console.styled(Style::bold, name_of(type)));
  table.add(heading);
  std::vector<std::string> groups;
  for (const SelfTestResult& result : device.results) {
    if (std::ranges::count(groups, result.group) > 0) continue;
    std::vector<std::string> row{groups.emplace_back(result.group)};
    for (const DType type : standard_dtypes) row.push_back(cell(console, device, result.group, type));
    table.add(row);
  }
  return table;
}

std::set<std::string> kernels_that_passed(const DeviceResults& device) {
  std::set<std::string> kernels;
  for (const SelfTestResult& result : device.results) {
    if (result.outcome.status == CaseStatus::passed)
      kernels.insert(result.outcome.kernels.begin(), result.outcome.kernels.end());
  }
  return kernels;
}

std::string system_name() {
  utsname system{};
  uname(&system);
  return fmt::format("{} {} {}, {}-bit program", system.sysname, system.release, system.machine,
                     8 * sizeof(void*));
}

std::string command_for(const SelfTestArguments& arguments, const CaseResult& outcome) {
  std::string command =
      fmt::format("tensorop selftest -d {} --filter {}", outcome.device.id, shell_quoted(outcome.name));
  if (const char* bound = std::getenv("TENSOROP_DISPATCH_WORK"))
    command = fmt::format("TENSOROP_DISPATCH_WORK={} {}", shell_quoted(bound), command);
  if (arguments.timeout != default_timeout) command += fmt::format(" --timeout {}", arguments.timeout);
  if (const auto& bytes = arguments.device.options.max_memory)
    command += fmt::format(" --max-memory {}", *bytes);
  if (arguments.seed) command += fmt::format(" --seed {}", *arguments.seed);
  if (const std::filesystem::path& folder = arguments.device.options.kernel_dir; !folder.empty())
    command += " --kernel-dir " + shell_quoted(folder.string());
  return command;
}

void print_heading(const Console& console, const DeviceInfo& device) {
  console.line(console.styled(Style::bold, device_label(device)));
  for (const std::string& line : device_details(device)) console.line(line);
  console.line(fmt::format("{} on {}\n", version_line(), system_name()));
}

void print_summary(const Console& console, const DeviceResults& device) {
  console.line(groups_by_types(console, device).text());
  console.line("ok: passed; no: unsupported; -: no case was run");
  console.line(fmt::format("kernels that passed: {}", fmt::join(kernels_that_passed(device), ", ")));
  if (!device.left_out.empty()) {
    const Features& features = device.device.features;
    console.line(
        fmt::format("{} left out: they need {}kernels for another kind of device", device.left_out.size(),
                    computes_in(features, DType::i64) && features.float64 ? "" : "64-bit arithmetic, or "));
  }
  console.line(fmt::format("{} passed, {} failed, {} unsupported", device.count(CaseStatus::passed),
                           device.count(CaseStatus::failed), device.count(CaseStatus::unsupported)));
}

Json json_report(const SelfTestArguments& arguments, const std::vector<DeviceResults>& devices) {
  Json report{{"report", "selftest"},
              {"written_by", version_line()},
              {"system", system_name()},
              {"seed", arguments.seed.value_or(0)},
              {"devices", Json::array()},
              {"passed", total(devices, CaseStatus::passed)},
              {"failed", total(devices, CaseStatus::failed)},
              {"unsupported", total(devices, CaseStatus::unsupported)},
              {"cases", Json::array()},
              {"left_out", Json::array()}};
  for (const DeviceResults& device : devices) {
    report["devices"].push_back(detailed_device_json(device.device));
    for (const SelfTestResult& result : device.results) {
      report["cases"].push_back({{"name", result.outcome.name},
                                 {"device", device_json(device.device)},
                                 {"status", name_of(result.outcome.status)},
                                 {"message", result.outcome.message},
                                 {"group", result.group},
                                 {"dtype", name_of(result.type)},
                                 {"kernels", result.outcome.kernels},
                                 {"time_ms", result.outcome.seconds * 1e3}});
      if (result.outcome.status == CaseStatus::failed)
        report["cases"].back()["reproduce"] = command_for(arguments, result.outcome);
    }
    for (const std::string& name : device.left_out)
      report["left_out"].push_back({{"name", name}, {"device", device_json(device.device)}});
  }
  return report;
}

void print_fault(const Console& console, const SelfTestArguments& arguments, const CaseResult& outcome) {
  const bool failed = outcome.status == CaseStatus::failed;
  console.line(
      fmt::format("{} {} {}\n  {}",
                  failed ? console.styled(Style::bad, "FAIL") : console.styled(Style::warning, "UNSUPPORTED"),
                  outcome.device.id, outcome.name, hang(outcome.message, 2)));
  if (!failed) return;
  console.line(fmt::format("  kernels: {}\n  reproduce: {}", fmt::join(outcome.kernels, ", "),
                           command_for(arguments, outcome)));
}

DeviceResults run_cases(const Console& console, const SelfTestArguments& arguments,
                        const std::vector<SelfTestCase>& cases, const Target& target, Journal& journal) {
  DeviceResults device{target.info};
  Session session(target);
  Progress progress(!arguments.report.quiet);
  constexpr int most_hangs_in_a_row = 3;
  std::size_t started = 0;
  int hangs = 0;
  for (const SelfTestCase& test : cases) {
    if (hangs == most_hangs_in_a_row) {
      progress.clear();
      if (journal.is_first("giving up on " + target.info.id))
        print_note(fmt::format("{} hung {} times in a row, which leaves {} of its cases not run",
                               target.info.id, hangs, cases.size() - started));
      break;
    }
    progress.show(++started, cases.size(), test.name());
    const std::optional<SelfTestResult> result =
        run_selftest_case(test, session, arguments.seed.value_or(0), journal);
    if (!result) {
      device.left_out.push_back(test.name());
      continue;
    }
    device.results.push_back(*result);
    hangs = result->hung ? hangs + 1 : 0;
    if (result->outcome.status == CaseStatus::passed ||
        !journal.is_first(fmt::format("the fault of {} {}", target.info.id, test.name())))
      continue;
    progress.clear();
    if (!arguments.report.json) print_fault(console, arguments, result->outcome);
    if (result->spoils_driver) journal.start_over();
  }
  return device;
}

// A GPU may be gone after a crash, and another device must not inherit its id and its results.
std::vector<Target> same_devices(Devices& devices, const SelfTestArguments& arguments, Journal& journal) {
  const bool resumed = journal.resumed();
  std::vector<Target> targets;
  std::string now;
  try {
    journal.always("looking for devices", [&] { targets = devices.find_all(arguments.device.names()); });
    for (const Target& target : targets)
      now += fmt::format("{}{} ({})", now.empty() ? "" : ", ", device_label(target.info), target.info.driver);
  } catch (const Error& error) {
    if (!resumed) throw;
    now = error.what();
  }
  const std::string before = journal.once("the devices", [&] { return now; }).text;
  if (now != before)
    throw system_failure("the self-test cannot go on, since its devices have changed{}\nbefore: {}\nnow: {}",
                         journal.accidents(), before, now);
  return targets;
}

ExitCode test_devices(const SelfTestArguments& arguments, const std::vector<SelfTestCase>& cases,
                      Journal& journal) {
  DeviceOptions options = arguments.device.options;
  // An earlier process may have used them.
  if (journal.resumed()) options.report_unused = nullptr;
  Devices devices(options);
  const std::vector<Target> targets = same_devices(devices, arguments, journal);

  const Console console(stdout);
  std::vector<DeviceResults> done;
  for (const Target& target : targets) {
    if (journal.is_first("the start of " + target.info.id)) {
      if (!arguments.report.json && !arguments.report.quiet) {
        if (!done.empty()) console.line();
        print_heading(console, target.info);
      }
      if (target.device == nullptr) print_note("selftest on ref compares the reference with itself");
    }
    const DeviceResults& device = done.emplace_back(run_cases(console, arguments, cases, target, journal));
    const bool routine = device.count(CaseStatus::passed) == std::ssize(device.results);
    if (!arguments.report.json && !(arguments.report.quiet && routine) &&
        journal.is_first("the end of " + target.info.id)) {
      if (arguments.report.quiet) print_heading(console, target.info);
      print_summary(console, device);
    }
  }
  if (arguments.report.json) print_json(console, json_report(arguments, done));

  if (total(done, CaseStatus::failed) > 0) return ExitCode::mismatch;
  if (total(done, CaseStatus::unsupported) > 0)
    return arguments.allow_unsupported ? ExitCode::ok : ExitCode::unsupported;
  if (total(done, CaseStatus::passed) == 0) throw unsupported("none of these cases is meant for this device");
  return ExitCode::ok;
}

ExitCode run_selftest(const SelfTestArguments& arguments) {
  const std::vector<SelfTestCase> cases = select_cases(arguments.filters);
  return supervise(arguments.timeout,
                   [&](Journal& journal) { return test_devices(arguments, cases, journal); });
}

}  // namespace

Command selftest_command() {
  const auto state = std::make_shared<SelfTestArguments>();
  Command command{
      .name = "selftest",
      .summary = "Run built-in cases through every kernel and operator, and show what works on a device",
      .examples = {"tensorop selftest -d gles", "tensorop selftest -d all --json",
                   "tensorop selftest --filter 'window_*' --seed 7"},
      .options = {filter_option(state->filters),
                  allow_unsupported_option(state->allow_unsupported),
                  {"--timeout", "SECONDS",
                   "Fail a case that takes longer, and go on (default 120; 0 for no limit)",
                   [&timeout = state->timeout](const std::string& text) {
                     timeout = parse_non_negative(text, "--timeout");
                   }}},
      .run = [state] { return run_selftest(*state); }};
  state->device.add_to(command, DeviceFlags::Count::several);
  add_seed_flag(command, state->seed);
  state->report.add_to(command);
  return command;
}

}  // namespace tensorop

#include "report/test_log.hpp"

#include <algorithm>
#include <climits>
#include <map>
#include <nlohmann/json.hpp>

#include "backend/device_label.hpp"
#include "report/node_report.hpp"
#include "report/operator_totals.hpp"
#include "report/report.hpp"
#include "report/table.hpp"
#include "tensor/text.hpp"

namespace tensorop {
namespace {

std::string totals(const Console& console, std::span<const CaseResult> results) {
  const auto part = [&](CaseStatus status, Style style) {
    const auto count = std::ranges::count(results, status, &CaseResult::status);
    return console.styled(count > 0 ? style : Style::plain, fmt::format("{} {}", count, name_of(status)));
  };
  const auto expected = std::ranges::count(results, true, &CaseResult::expected_failure);
  const bool any_doubt = std::ranges::count(results, CaseStatus::inconclusive, &CaseResult::status) > 0;
  return fmt::format("{}{}, {}, {}{}", part(CaseStatus::passed, Style::good),
                     expected > 0 ? fmt::format(" ({} as xfail)", expected) : "",
                     part(CaseStatus::failed, Style::bad), part(CaseStatus::unsupported, Style::warning),
                     any_doubt ? ", " + part(CaseStatus::inconclusive, Style::warning) : "");
}

}  // namespace

Json case_json(const CaseResult& result) {
  Json entry{{"name", result.name},
             {"file", result.file.string()},
             {"device", device_json(result.device)},
             {"status", name_of(result.status)},
             {"message", result.message},
             {"xfail", result.expected_failure},
             {"time_ms", result.seconds * 1e3}};
  const std::optional<Closeness>& closeness = result.closeness;
  entry.update({{"op", result.op.empty() ? Json() : Json(result.op)},
                {"kernels", result.kernels},
                {"host", result.on_host},
                {"kernel_us", result.kernel_seconds ? Json(*result.kernel_seconds * 1e6) : Json()},
                {"max_abs_error", closeness ? real_json(closeness->max_abs_error) : Json()},
                {"snr_db", closeness ? real_json(closeness->snr_db()) : Json()}});
  if (result.status == CaseStatus::inconclusive) entry["checked_later"] = result.checked_later;
  if (!result.reproduce.empty()) entry["reproduce"] = result.reproduce;
  if (!result.saved.empty()) entry["saved"] = result.saved.string();
  if (!result.saved_model.empty()) entry["saved_model"] = result.saved_model.string();
  if (!result.module.empty()) entry["module"] = result.module;
  if (!result.members.empty()) entry["nodes"] = result.members;
  if (!result.fed_by.empty()) entry["fed_by"] = result.fed_by;
  return entry;
}

TestLog::TestLog(Console console, ReportFlags flags, std::size_t total_cases)
    : console_(console), flags_(flags), progress_(!flags.quiet), total_cases_(total_cases) {}

void TestLog::start_case(const std::string& name) {
  progress_.show(++started_cases_, total_cases_, name);
}

void TestLog::add(CaseResult result) {
  const bool routine = result.status == CaseStatus::passed;
  if (!flags_.json && (!routine || (!flags_.quiet && !console_.is_terminal()))) {
    progress_.clear();
    print_result(result);
  }
  results_.push_back(std::move(result));
}

void TestLog::add_nodes(std::span<const CaseResult> results) {
  results_.insert(results_.end(), results.begin(), results.end());
  if (flags_.json) return;
  has_totals_ = true;
  print_totals();
  for (const std::span<const CaseResult> own : by_device(results)) {
    if (const std::string faults = node_faults_text(console_, own); !faults.empty())
      console_.write("\n" + faults);
  }
  if (!flags_.quiet) console_.write("\n" + operator_totals_text(console_, results));
}

std::int64_t TestLog::count(CaseStatus status) const {
  return std::ranges::count(results_, status, &CaseResult::status);
}

CaseStatus TestLog::verdict() const {
  CaseStatus worst = count(CaseStatus::passed) > 0 ? CaseStatus::passed : CaseStatus::inconclusive;
  for (const CaseResult& result : results_) {
    if (result.status != CaseStatus::inconclusive || !result.checked_later)
      worst = std::max(worst, result.status);
  }
  return worst;
}

void TestLog::print_result(const CaseResult& result) const {
  std::string word = console_.styled(Style::good, result.expected_failure ? "xfail" : "ok   ");
  if (result.status == CaseStatus::failed) word = console_.styled(Style::bad, "FAIL ");
  if (result.status == CaseStatus::unsupported) word = console_.styled(Style::warning, "UNSUPPORTED");
  if (result.status == CaseStatus::inconclusive) word = verdict_word(console_, result.status);
  console_.line(fmt::format("{} {:<6} {}: {}", word, result.device.id,
                            printable(result.file.string(), PATH_MAX), printable(result.name, 200)));
  if (result.status == CaseStatus::passed) return;
  console_.line("  " + hang(result.message, 2));
  if (!result.reproduce.empty())
    console_.line("  reproduce: " + printable(result.reproduce, result.reproduce.size() * 4));
  if (!result.saved.empty()) console_.line("  saved: " + result.saved.string());
}

void TestLog::print_totals() const {
  if (flags_.quiet && verdict() == CaseStatus::passed) return;
  std::map<std::string, std::vector<CaseResult>> each;
  for (const CaseResult& result : results_) each[result.device.id].push_back(result);
  TextTable table("le");
  for (const auto& [id, results] : each)
    table.add({totals(console_, results), "on " + device_label(results.front().device)});
  if (each.size() > 1) table.add({totals(console_, results_), "in all"});
  console_.write(table.text_for(console_));
}

void TestLog::print_json_report(std::span<const std::filesystem::path> written) const {
  Json report{{"report", "test"},
              {"passed", count(CaseStatus::passed)},
              {"failed", count(CaseStatus::failed)},
              {"unsupported", count(CaseStatus::unsupported)},
              {"inconclusive", count(CaseStatus::inconclusive)},
              {"written", Json::array()},
              {"cases", Json::array()}};
  for (const std::filesystem::path& file : written) report["written"].push_back(file.string());
  for (const CaseResult& result : results_) report["cases"].push_back(case_json(result));
  if (dump_) report["dump"] = members_json(*dump_);
  print_json(console_, report);
}

void TestLog::finish(std::span<const std::filesystem::path> written) {
  progress_.clear();
  if (flags_.json) return print_json_report(written);
  for (const std::filesystem::path& file : written) console_.line("wrote " + file.string());
  if (!has_totals_) print_totals();
}

}  // namespace tensorop

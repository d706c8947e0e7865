#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "cli/shared_flags.hpp"
#include "cli/terminal.hpp"
#include "harness/cases/case_result.hpp"
#include "model/members.hpp"
#include "tensor/json.hpp"

namespace tensorop {

/// One of the `cases` of the JSON report.
Json case_json(const CaseResult& result);

/// Collects the results of `test` and reports them: on a terminal only those that need attention, under a
/// progress line; elsewhere a line for each.
class TestLog {
 public:
  TestLog(Console console, ReportFlags flags, std::size_t total_cases);

  void start_case(const std::string& name);
  void add(CaseResult result);
  /// A model's nodes, device by device. The totals come first, then the faults, and then a table by operator.
  void add_nodes(std::span<const CaseResult> results);
  void add_dump(const MemberRecord& record) { dump_ = record; }
  /// The totals, or the JSON report.
  void finish(std::span<const std::filesystem::path> written);

  [[nodiscard]] const std::vector<CaseResult>& results() const { return results_; }
  [[nodiscard]] std::int64_t count(CaseStatus status) const;
  /// The worst status, but for nodes that a later golden checks.
  [[nodiscard]] CaseStatus verdict() const;

 private:
  void print_result(const CaseResult& result) const;
  void print_totals() const;
  void print_json_report(std::span<const std::filesystem::path> written) const;

  Console console_;
  ReportFlags flags_;
  Progress progress_;
  std::size_t total_cases_;
  std::size_t started_cases_ = 0;
  std::vector<CaseResult> results_;
  std::optional<MemberRecord> dump_;
  bool has_totals_ = false;
};

}  // namespace tensorop

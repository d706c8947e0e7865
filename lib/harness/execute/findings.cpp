#include "harness/execute/findings.hpp"

#include "harness/compare/compare_report.hpp"
#include "harness/compare/only_nans.hpp"

namespace tensorop {

CheckResult Findings::result() const {
  using enum Finding::Kind;
  CheckResult all;
  bool is_redrawn = false;
  for (const Finding::Kind kind : {reference, golden, second_draw}) {
    std::vector<Comparison> by_output;
    for (const Finding& one : comparisons) {
      if (one.kind != kind) continue;
      by_output.resize(one.output + 1);
      by_output[one.output] = one.comparison;
    }
    is_redrawn = kind == second_draw && !by_output.empty();
    const CheckResult found = result_of(by_output, kind == golden ? "the golden" : "the reference's");
    all.add(found.status, found.report);
  }
  if (has_only_nans && all.status == CaseStatus::passed)
    all.add(CaseStatus::inconclusive, std::string(doubt_of_nans));
  all = with_write_faults(write_faults, std::move(all));
  if (is_redrawn && all.status != CaseStatus::passed)
    all.report.insert(0, "on a second draw of the rand: inputs, from the next seed: ");
  return all;
}

}  // namespace tensorop

#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

#include "tensor/error.hpp"

namespace tensorop {

/// From the best to the worst. A check that shows nothing is inconclusive.
enum class CaseStatus { passed, inconclusive, unsupported, failed };

constexpr std::string_view name_of(CaseStatus status) {
  constexpr std::array<std::string_view, 4> names{"passed", "inconclusive", "unsupported", "failed"};
  return names.at(static_cast<std::size_t>(status));
}

constexpr CaseStatus status_for(ExitCode code) {
  if (code == ExitCode::ok) return CaseStatus::passed;
  return code == ExitCode::unsupported ? CaseStatus::unsupported : CaseStatus::failed;
}

/// What some checks found between them.
struct CheckResult {
  CaseStatus status = CaseStatus::passed;
  std::string report;  ///< Of those that did not pass.

  void add(CaseStatus found, const std::string& text) {
    if (found == CaseStatus::passed) return;
    status = std::max(status, found);
    report += (report.empty() ? "" : "\n") + text;
  }
};

/// How a command ends whose worst check has this status.
constexpr ExitCode exit_code_for(CaseStatus worst, bool allow_unsupported) {
  if (worst == CaseStatus::failed) return ExitCode::mismatch;
  return worst == CaseStatus::passed || allow_unsupported ? ExitCode::ok : ExitCode::unsupported;
}

}  // namespace tensorop

#pragma once

#include <span>

#include "cli/terminal.hpp"
#include "harness/cases/case_result.hpp"

namespace tensorop {

/// A row for each of a model's operators, with the devices side by side. In a long table, the rare ones that
/// passed share a row.
std::string operator_totals_text(const Console& console, std::span<const CaseResult> results);

}  // namespace tensorop

#pragma once

// What `run` and `test` say of a model's nodes, for a reader who has hundreds.

#include <span>

#include "cli/terminal.hpp"
#include "harness/cases/case_result.hpp"
#include "tensor/text.hpp"

namespace tensorop {

/// The first failure and what feeds it, then the other failures and the unsupported nodes in short. The
/// results are one device's. Empty if all passed.
std::string node_faults_text(const Console& console, std::span<const CaseResult> results);

/// A row for each operator.
std::string operator_totals_text(const Console& console, std::span<const CaseResult> results);

/// "131.2 dB", or "exact".
std::string snr_text(const Closeness& closeness);

}  // namespace tensorop

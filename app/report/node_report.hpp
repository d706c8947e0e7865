#pragma once

// What `run` and `test` say of a model's nodes, for a reader who has hundreds.

#include <span>

#include "cli/terminal.hpp"
#include "harness/cases/case_result.hpp"
#include "model/members.hpp"
#include "report/snr_chart.hpp"

namespace tensorop {

/// The first failure and what feeds it, then the other failures and the unsupported nodes in short. The
/// results are one device's. Empty if all passed.
std::string node_faults_text(const Console& console, std::span<const CaseResult> results);

/// For a table: the module's path where the file has one, and otherwise the node's name.
std::string node_label(const std::string& name, const std::string& module);

/// A series for each device.
std::vector<SnrSeries> snr_by_device(std::span<const CaseResult> results);

/// The results of each device, which lie together.
std::vector<std::span<const CaseResult>> by_device(std::span<const CaseResult> results);

Json members_json(const MemberRecord& record);

}  // namespace tensorop

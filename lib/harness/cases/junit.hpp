#pragma once

#include <span>
#include <string>

#include "harness/cases/case_result.hpp"

namespace tensorop {

/// JUnit XML with one suite for each device, in which an unsupported case is a skipped one.
std::string junit_report(std::span<const CaseResult> results);

}  // namespace tensorop

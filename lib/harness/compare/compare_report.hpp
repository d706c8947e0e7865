#pragma once

#include <string>

#include "harness/compare/compare.hpp"
#include "runtime/write_audit.hpp"
#include "tensor/json.hpp"

namespace tensorop {

/// "3 of 24 elements differ (12.5%); tolerance: exact", then indented lines of detail, with no final newline.
std::string comparison_text(const Comparison& comparison);

Json comparison_json(const Comparison& comparison);

/// The faults of a user's kernel, and then the report of its values, if any, without advice that could not
/// help.
CheckResult with_write_faults(std::span<const WriteFault> write_faults, CheckResult values);

/// Of each output's comparison with "the reference's" or "the golden".
CheckResult result_of(std::span<const Comparison> comparisons, std::string_view expected);

/// Such a report, without the tolerances under which it would pass.
std::string without_advice(std::string report);

}  // namespace tensorop

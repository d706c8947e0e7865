#pragma once

#include <string>

#include "harness/compare/compare.hpp"
#include "tensor/json.hpp"

namespace tensorop {

/// "3 of 24 elements differ (12.5%); tolerance: exact", then indented lines of detail, with no final newline.
std::string comparison_text(const Comparison& comparison);

Json comparison_json(const Comparison& comparison);

}  // namespace tensorop

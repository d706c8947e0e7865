#pragma once

#include <span>
#include <string_view>

#include "runtime/value.hpp"

namespace tensorop {

/// Whether a step of a model or a chain only passes on NaNs that it was given, as any wrong kernel would too.
bool only_passes_on_nans(std::span<const Value> inputs, std::span<const Value> outputs);

inline constexpr std::string_view doubt_of_nans =
    "it is given NaNs and has nothing else to compute with, so the check shows nothing; try other inputs";

}  // namespace tensorop

#pragma once

// A symbolic extent may be a formula, as in "past_sequence_length + sequence_length".

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace tensorop {

/// The symbols in a sum of products of symbols and whole numbers. Any other text is one symbol.
std::vector<std::string> symbols_in(const std::string& formula);

/// Nothing where it is negative or overflows.
std::optional<std::int64_t> extent_of(const std::string& formula,
                                      const std::function<std::int64_t(const std::string&)>& value_of_symbol);

}  // namespace tensorop

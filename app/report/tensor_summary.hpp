#pragma once

// What `show`, and `run` without -o, say about a tensor's values.

#include <string>

#include "harness/compare/statistics.hpp"
#include "tensor/json.hpp"

namespace tensorop {

/// "min -1, max 1, mean 0.01, std deviation 0.58; 0 NaN, 0 infinite, 3 zero".
std::string statistics_text(DType type, const Statistics& statistics);

/// One line for each bin.
std::string histogram_text(DType type, const Statistics& statistics, std::size_t indent);

/// Adds the statistics to a tensor's object.
void add_statistics(Json& object, DType type, const Statistics& statistics);

}  // namespace tensorop

#pragma once

#include <map>
#include <string>

#include "families/reduce/problem.hpp"

namespace tensorop {

/// What ReducerCode defines, for 64-bit integers that GLSL holds as pairs of words. The accumulators have the
/// same bytes as in OpenCL.
std::map<std::string, std::string> pair_reducer(const Reducer& reducer, DType type, std::int64_t terms);

}  // namespace tensorop

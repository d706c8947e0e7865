#pragma once

#include <cstdint>
#include <vector>

#include "io/tensor_reader.hpp"

namespace tensorop {

struct Statistics {
  std::int64_t nans = 0;
  std::int64_t infinities = 0;
  std::int64_t zeros = 0;
  std::int64_t finite = 0;

  // The rest describes the finite elements, and means nothing where there are none.
  Bits min = 0;
  Bits max = 0;
  double mean = 0;
  double deviation = 0;  ///< Of the population, as numpy.std gives it.

  /// Bin i holds values from edges[i] up to edges[i + 1], which only the last bin includes.
  /// Integers get bins of a whole number of values each.
  std::vector<double> edges;
  std::vector<std::int64_t> counts;
};

/// Reads the tensor up to this many times.
inline constexpr int statistics_passes = 3;

Statistics statistics_of(const TensorReader& tensor);

}  // namespace tensorop

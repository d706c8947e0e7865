#pragma once

#include <cstdint>
#include <vector>

#include "plan/problem.hpp"

namespace tensorop {

/// Output position i along this axis moves the input by i * data_stride, and the indices by i * index_stride.
struct GatherAxis {
  std::int64_t extent = 1;
  std::int64_t data_stride = 0;
  std::int64_t index_stride = 0;
};

/// Fills a dense output with blocks of the data; an index, which is valid but may count from the end, moves a
/// block along one more axis. Strides count blocks. Reads: data, indices. Writes: output.
struct GatherProblem {
  std::int64_t block_bytes = 4;
  std::int64_t data_blocks = 0;
  int index_bytes = 8;
  std::vector<GatherAxis> axes;
  std::int64_t indexed_extent = 1;
  std::int64_t indexed_stride = 1;
};

std::vector<Choice> choices(const GatherProblem& problem, const Features& features);
void emit(const GatherProblem& problem, const Choice& choice, Destination& to);
void add_stages(const GatherProblem& problem, const Operands& operands, Sharder& sharder);

}  // namespace tensorop

#include "harness/compare/sampled_ranges.hpp"

#include <algorithm>

namespace tensorop {

std::vector<Range> ranges_to_check(const Shape& shape, std::int64_t budget) {
  constexpr std::int64_t inner_ranges = 32;
  const std::int64_t elements = product(shape);
  if (elements == 0) return {};
  if (elements <= budget) return {{0, elements}};

  const std::int64_t end_length = std::max<std::int64_t>(budget / 4, 1);
  const std::int64_t length = std::max<std::int64_t>(budget / 2 / inner_ranges, 2);
  const std::int64_t tail = elements - end_length;
  // One more than the count of ranges would divide most shapes evenly, and meet the same place each time.
  const std::int64_t spacing = elements / (inner_ranges + 1) + elements / 1009;
  const Shape strides = dense_strides(shape);

  std::vector<Range> ranges{{0, end_length}};
  for (std::int64_t i = 0; i < inner_ranges; ++i) {
    const std::int64_t near = spacing * i + spacing / 2;
    const std::int64_t stride = strides[static_cast<std::size_t>(i) % strides.size()];
    const std::int64_t centre = stride <= spacing ? near / stride * stride : near;
    const std::int64_t first = std::max(centre - length / 2, ranges.back().first + ranges.back().count);
    if (first < tail) ranges.push_back({first, std::min(length, tail - first)});
  }
  ranges.push_back({tail, end_length});
  return ranges;
}

std::int64_t affordable_elements(const Operation& operation, int output, std::int64_t most) {
  constexpr std::int64_t affordable_flops = 1 << 24;
  const std::int64_t elements = std::max<std::int64_t>(operation.outputs.at(output).elements(), 1);
  return std::clamp<std::int64_t>(affordable_flops / std::max<std::int64_t>(operation.flops / elements, 1),
                                  64, most);
}

}  // namespace tensorop

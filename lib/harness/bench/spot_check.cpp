#include "harness/bench/spot_check.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "harness/compare/compare.hpp"
#include "harness/compare/compare_report.hpp"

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

SpotCheck::SpotCheck(const Operation& operation, std::span<const Tensor> inputs,
                     const StatedTolerance& stated) {
  constexpr std::int64_t affordable_flops = 1 << 24;
  for (int position = 0; position < std::ssize(operation.outputs); ++position) {
    const TensorInfo& info = operation.outputs[position];
    const std::int64_t cost =
        std::max<std::int64_t>(operation.flops / std::max<std::int64_t>(info.elements(), 1), 1);
    const std::int64_t budget = std::clamp<std::int64_t>(affordable_flops / cost, 64, 1 << 20);
    Output output{info, tolerance_for(operation, position, inputs, stated)};
    for (const Range range : ranges_to_check(info.shape, budget)) {
      output.pieces.push_back({range, operation.reference(inputs, position, range)});
      elements_ += range.count;
    }
    outputs_.push_back(std::move(output));
  }
}

std::string SpotCheck::fault_in(Job& job) const {
  for (int position = 0; position < std::ssize(outputs_); ++position) {
    const Output& output = outputs_[position];
    Comparison comparison = start_comparison(output.info, output.tolerance);
    for (const Piece& piece : output.pieces) {
      compare_piece(comparison, piece.range.first, job.download(position, piece.range), piece.expected);
    }
    if (!comparison.match()) {
      return fmt::format("output {} is not the reference's: {}", position + 1, comparison_text(comparison));
    }
  }
  return "";
}

}  // namespace tensorop

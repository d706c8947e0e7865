#include "families/copy/copy_view.hpp"

#include <algorithm>

#include "plan/arithmetic.hpp"

namespace tensorop {
namespace {

// Other borders reorder or repeat the positions along an axis, so its elements cannot be regrouped.
bool can_regroup(const CopyAxis& axis, Border border) {
  return !is_padded(axis) || border == Border::constant || border == Border::wrap;
}

void merge_axes(CopyProblem& problem) {
  std::vector<CopyAxis> merged;
  for (CopyAxis axis : problem.axes) {
    if (axis.extent == 1 && !is_padded(axis)) continue;
    // The stride of a single position means nothing, and may be huge.
    if (axis.source_extent == 1) axis.source_stride = 0;
    if (!merged.empty() && !is_padded(axis) && can_regroup(merged.back(), problem.border) &&
        (merged.back().source_extent == 1 ||
         merged.back().source_stride == axis.source_stride * axis.extent)) {
      CopyAxis& outer = merged.back();
      outer = {outer.extent * axis.extent, axis.source_stride, outer.source_extent * axis.extent,
               outer.pad_before * axis.extent};
    } else {
      merged.push_back(axis);
    }
  }
  if (merged.empty()) merged.push_back({1, 1, 1, 0});
  problem.axes = merged;
}

void split_into_words(CopyProblem& problem) {
  for (CopyAxis& axis : problem.axes) axis.source_stride *= 2;
  problem.axes.push_back({2, 1, 2, 0});
  problem.source_offset *= 2;
  problem.source_elements *= 2;
  problem.element_bytes = 4;
}

bool pair_elements(CopyProblem& problem) {
  CopyAxis& last = problem.axes.back();
  const auto outer = std::span(problem.axes).first(problem.axes.size() - 1);
  const bool even =
      ((last.extent | last.source_extent | last.pad_before | problem.source_offset) & 1) == 0 &&
      std::ranges::all_of(outer, [](const CopyAxis& axis) { return axis.source_stride % 2 == 0; });
  if (!even || last.source_stride != 1 || !can_regroup(last, problem.border)) return false;
  for (CopyAxis& axis : outer) axis.source_stride /= 2;
  last = {last.extent / 2, 1, last.source_extent / 2, last.pad_before / 2};
  problem.source_offset /= 2;
  problem.source_elements = divide_up(problem.source_elements, 2);
  problem.element_bytes *= 2;
  return true;
}

}  // namespace

CopyProblem simplified(CopyProblem problem) {
  for (int bits = 8 * problem.element_bytes; bits < 64; bits *= 2) {
    problem.fill = (problem.fill & ((Bits{1} << bits) - 1)) * ((Bits{1} << bits) + 1);
  }
  if (std::ranges::any_of(problem.axes, [](const CopyAxis& axis) { return axis.source_extent == 0; })) {
    std::int64_t bytes = problem.element_bytes;
    for (const CopyAxis& axis : problem.axes) bytes *= axis.extent;
    const int unit = std::min(problem.element_bytes, 4);
    return {unit, 0, 0, {{bytes / unit, 1, 0, 0}}, Border::constant, problem.fill};
  }
  merge_axes(problem);
  if (problem.element_bytes == 8) {
    split_into_words(problem);
    merge_axes(problem);
  }
  while (problem.element_bytes < 4 && pair_elements(problem)) merge_axes(problem);
  if (std::ranges::none_of(problem.axes, is_padded)) problem.border = Border::constant;
  return problem;
}

std::int64_t source_position(const CopyAxis& axis, Border border, std::int64_t position) {
  const std::int64_t shifted = position - axis.pad_before;
  const std::int64_t extent = axis.source_extent;
  if (shifted >= 0 && shifted < extent) return shifted;
  if (border == Border::constant) return -1;
  if (border == Border::edge) return shifted < 0 ? 0 : extent - 1;
  if (border == Border::wrap) return modulo(shifted, extent);
  const int repeated = border == Border::symmetric ? 1 : 0;
  const std::int64_t period = std::max<std::int64_t>(2 * (extent - 1 + repeated), 1);
  const std::int64_t phase = modulo(shifted, period);
  return phase < extent ? phase : period - repeated - phase;
}

}  // namespace tensorop

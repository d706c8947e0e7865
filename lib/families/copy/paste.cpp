#include <algorithm>

#include "families/copy/copy_view.hpp"
#include "families/copy/problem.hpp"
#include "plan/arithmetic.hpp"
#include "plan/launch_builder.hpp"
#include "plan/plan.hpp"

namespace tensorop {
namespace {

struct CopyPaste : LaunchSettings {
  int vectors = 1;
  KERNEL_SETTINGS("copy_paste", vectors)
};

struct PasteLines : LaunchSettings {
  KERNEL_SETTINGS("paste_lines")
};

// The window as a view of the target: a paste is that copy, backwards. Its last axis is contiguous.
CopyProblem window_view(const PasteProblem& paste) {
  const Shape strides = dense_strides(paste.target);
  CopyProblem view{.element_bytes = paste.element_bytes, .source_elements = product(paste.target)};
  for (std::size_t axis = 0; axis < strides.size(); ++axis) {
    view.source_offset += paste.offset[axis] * strides[axis];
    view.axes.push_back({paste.source[axis], strides[axis], paste.source[axis], 0});
  }
  view = simplified(view);
  if (view.axes.back().source_stride != 1) view.axes.push_back({1, 1, 1, 0});
  if (view.axes.size() == 1) view.axes.insert(view.axes.begin(), {1, 0, 1, 0});
  return view;
}

// Each of these completes a launch, and returns its number of work items.

std::int64_t complete(const PasteLines& /*kernel*/, const CopyProblem& view, std::int64_t rows,
                      LaunchBuilder& launch, const Destination& to) {
  launch.writes("output", to.writes[0], element_type(view.element_bytes));
  launch.reads("input", to.reads[0], element_type(view.element_bytes));
  launch.argument("rows", rows);
  return rows;
}

std::int64_t complete(const CopyPaste& kernel, const CopyProblem& view, std::int64_t rows,
                      LaunchBuilder& launch, const Destination& to) {
  const int lanes = 16 / view.element_bytes;
  const std::int64_t length = view.axes.back().extent;
  // Rows begin at the offset plus some multiple of this.
  std::int64_t period = lanes;
  for (const CopyAxis& axis : outer_axes(view)) period = std::gcd(period, axis.source_stride);
  const std::int64_t latest_start = lanes - period + view.source_offset % period;
  const std::int64_t row_slots = divide_up(latest_start + length, lanes);
  const bool same_skew = period == lanes && (rows == 1 || length % lanes == 0);

  launch.define("VECTORS", kernel.vectors);
  launch.define("INPUT_BYTES", view.element_bytes);
  launch.writes_chunks("output", to.writes[0], view.element_bytes, lanes);
  launch.reads("input_vectors", to.reads[0], "uint4");
  launch.define("SPAN_BYTES", 16);
  launch.define("SKEW", same_skew ? modulo(-view.source_offset, lanes) * view.element_bytes : -1);
  launch.argument("slots", rows * row_slots);
  launch.divisor("row_slots", row_slots);
  launch.argument("last_source_vector", (rows * length - 1) / lanes);
  return divide_up(rows * row_slots, kernel.vectors);
}

}  // namespace

std::vector<Choice> choices(const PasteProblem& /*problem*/, const Features& features) {
  const CopyPaste paste{groups_of(256, features)};
  std::vector<Choice> result;
  if (features.serial_items) add_varied(result, PasteLines{groups_of(16, features)}, &PasteLines::group, {1});
  add_varied(result, paste, &CopyPaste::vectors, {2, 4});
  add_launch_variations(result, paste, features);
  return result;
}

void emit(const PasteProblem& problem, const Choice& choice, Destination& to) {
  const CopyProblem view = window_view(problem);
  require_indexable(view.source_elements);
  Shape extents;
  Shape strides;
  for (const CopyAxis& axis : outer_axes(view)) {
    extents.push_back(axis.extent);
    strides.push_back(axis.source_stride);
  }

  KernelTable<CopyPaste, PasteLines>::visit(choice, [&](const auto& kernel) {
    LaunchBuilder launch(kernel);
    launch.define("RANK", std::ssize(extents));
    launch.argument("row_length", view.axes.back().extent);
    launch.argument("offset", view.source_offset);
    launch.divisors("extent", extents);
    launch.arguments("stride", strides);
    const std::int64_t items = complete(kernel, view, product(extents), launch, to);
    to.plan.launches.push_back(launch.for_items(items));
  });
}

}  // namespace tensorop

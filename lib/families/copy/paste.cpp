#include <algorithm>

#include "families/copy/copy_view.hpp"
#include "families/copy/problem.hpp"
#include "plan/arithmetic.hpp"
#include "plan/launch_builder.hpp"
#include "plan/plan.hpp"

namespace tensorop {
namespace {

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

// Completes a launch of copy_paste, and returns its number of work items.
std::int64_t use_slots(const CopyProblem& view, std::int64_t rows, int item_vectors, LaunchBuilder& launch) {
  const int lanes = 16 / view.element_bytes;
  const std::int64_t length = view.axes.back().extent;
  // Rows begin at the offset plus some multiple of this.
  std::int64_t period = lanes;
  for (const CopyAxis& axis : outer_axes(view)) period = std::gcd(period, axis.source_stride);
  const std::int64_t latest_start = lanes - period + view.source_offset % period;
  const std::int64_t row_slots = divide_up(latest_start + length, lanes);
  const bool same_skew = period == lanes && (rows == 1 || length % lanes == 0);

  launch.define("VECTORS", item_vectors);
  launch.define("INPUT_BYTES", view.element_bytes);
  launch.define_access("OUTPUT", view.element_bytes, lanes);
  launch.define("SPAN_BYTES", 16);
  launch.define("SKEW", same_skew ? modulo(-view.source_offset, lanes) * view.element_bytes : -1);
  launch.argument("slots", rows * row_slots);
  launch.divisor("row_slots", row_slots);
  launch.argument("last_source_vector", (rows * length - 1) / lanes);
  return divide_up(rows * row_slots, item_vectors);
}

}  // namespace

std::vector<Choice> choices(const PasteProblem& /*problem*/, const Limits& limits) {
  const Choice usual = make_choice("copy_paste", limits).with("vectors", 1);
  std::vector<Choice> result;
  if (limits.serial_items) add_varied(result, make_choice("paste_lines", limits, 16), "group", {1});
  add_varied(result, usual, "vectors", {2, 4});
  add_launch_variations(result, usual, limits);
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

  LaunchBuilder launch(choice.kernel, choice);
  launch.define("RANK", std::ssize(extents));
  launch.argument("row_length", view.axes.back().extent);
  launch.argument("offset", view.source_offset);
  launch.divisors("extent", extents);
  launch.arguments("stride", strides);
  launch.define("ELEMENT", element_type(view.element_bytes));
  const std::int64_t rows = product(extents);
  if (choice.kernel == "paste_lines") launch.argument("rows", rows);
  const std::int64_t items =
      choice.kernel == "paste_lines" ? rows : use_slots(view, rows, choice["vectors"], launch);
  to.plan.launches.push_back(launch.with_items({to.writes[0], to.reads[0]}, items));
}

}  // namespace tensorop

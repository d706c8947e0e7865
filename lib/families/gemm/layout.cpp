#include "families/gemm/layout.hpp"

#include <algorithm>
#include <functional>

#include "plan/arithmetic.hpp"

namespace tensorop {
namespace {

bool is_plain(const LayoutAxis& axis) {
  return axis.role == LayoutAxis::Role::plain;
}

Side merged_side(const Side& side) {
  Side result;
  for (const LayoutAxis& axis : side) {
    if (is_plain(axis) && axis.extent == 1) continue;
    if (!result.empty() && is_plain(axis) && is_plain(result.back()) &&
        result.back().stride == axis.extent * axis.stride) {
      result.back() = {result.back().extent * axis.extent, axis.stride};
    } else {
      result.push_back(axis);
    }
  }
  return result.empty() ? Side(1) : result;
}

// What the start of every run of neighbours along `dense` is a multiple of.
std::int64_t period_apart_from(const Layout& layout, const LayoutAxis& dense) {
  std::int64_t period = layout.start;
  for (const std::int64_t stride : layout.batch_strides) period = std::gcd(period, stride);
  for (const Side* side : {&layout.rows, &layout.columns}) {
    for (const LayoutAxis& axis : *side) period = &axis == &dense ? period : std::gcd(period, axis.stride);
  }
  return period;
}

}  // namespace

std::int64_t length_of(const Side& side) {
  std::int64_t length = 1;
  for (const LayoutAxis& axis : side) length *= axis.extent;
  return length;
}

Layout Layout::merged() const {
  return {slot, start, batch_strides, merged_side(rows), merged_side(columns)};
}

std::int64_t Layout::span(const Shape& batch) const {
  if (length_of(rows) == 0 || length_of(columns) == 0) return 0;
  std::int64_t elements = 1;
  for (const Side* side : {&rows, &columns}) {
    for (const LayoutAxis& axis : *side) elements += (axis.extent - 1) * std::abs(axis.stride);
  }
  for (std::size_t axis = 0; axis < batch.size(); ++axis) elements += (batch[axis] - 1) * batch_strides[axis];
  return elements;
}

int Layout::lanes(const Side& along, int element_bytes) const {
  const LayoutAxis& inner = along.back();
  if (inner.stride != 1 || !is_plain(inner)) return 1;
  return widest_lanes(element_bytes, std::gcd(inner.extent, period_apart_from(*this, inner)));
}

bool Layout::suits_tma(const Side& along, int element_bytes) const {
  const Side& across = &along == &rows ? columns : rows;
  return rows.size() == 1 && columns.size() == 1 && start == 0 && is_plain(across[0]) &&
         across[0].stride >= along[0].extent && lanes(along, element_bytes) * element_bytes == 16;
}

void describe_layouts(std::span<const Layout> layouts, LaunchBuilder& launch) {
  Side axes;
  Shape firsts{0};
  Shape counts;
  Shape starts;
  std::int64_t most_axes = 0;
  for (const Layout& layout : layouts) {
    starts.push_back(layout.start);
    for (const Side* side : {&layout.rows, &layout.columns}) {
      axes.insert(axes.end(), side->begin(), side->end());
      firsts.push_back(std::ssize(axes));
      most_axes = std::max<std::int64_t>(most_axes, std::ssize(*side));
      counts.push_back(length_of(*side));
    }
  }
  const auto each = [&](auto field) {
    Shape values;
    for (const LayoutAxis& axis : axes) values.push_back(static_cast<std::int64_t>(std::invoke(field, axis)));
    return values;
  };
  const auto each_bound = [&](std::int64_t WindowBounds::*field) {
    return each([&](const LayoutAxis& axis) { return axis.bounds.*field; });
  };
  launch.define_list("FIRST_AXIS", firsts);
  launch.define("MOST_AXES", most_axes);
  launch.define_list("ROLE", each(&LayoutAxis::role));
  launch.define_list("FIRST_BIT", each(&LayoutAxis::first_bit));
  launch.define_list("TAPS", each_bound(&WindowBounds::taps));
  launch.define_list("DILATION", each_bound(&WindowBounds::dilation));
  launch.arguments("start", starts);
  launch.arguments("count", counts);
  launch.divisors("extent", each(&LayoutAxis::extent));
  launch.arguments("stride", each(&LayoutAxis::stride));
  launch.arguments("step", each_bound(&WindowBounds::step));
  launch.arguments("pad", each_bound(&WindowBounds::pad));
  launch.arguments("limit", each_bound(&WindowBounds::limit));
}

}  // namespace tensorop

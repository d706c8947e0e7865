#pragma once

// A batch of matrices as a view of a tensor. layouts.cl is the kernels' side of it.

#include <array>
#include <span>

#include "plan/launch_builder.hpp"

namespace tensorop {

/// The bits that a layout has for the taps of all its windows.
inline constexpr std::int64_t max_checked_taps = 30;

/// Tap t of the window at place p is at p * step - pad + t * dilation, and is padding unless that is within
/// `limit`.
struct WindowBounds {
  std::int64_t taps = 1;
  std::int64_t dilation = 1;
  std::int64_t step = 1;
  std::int64_t pad = 0;
  std::int64_t limit = 1;

  /// Whether any of so many windows has padding.
  [[nodiscard]] bool crossed_by(std::int64_t windows) const {
    return pad > 0 || (windows - 1) * step - pad + (taps - 1) * dilation >= limit;
  }
  bool operator==(const WindowBounds&) const = default;
};

struct LayoutAxis {
  /// A corner on one side and a tap on the other make a window that has padding.
  enum class Role { plain, corner, tap };

  std::int64_t extent = 1;
  std::int64_t stride = 0;  ///< In elements.
  Role role = Role::plain;
  int first_bit = 0;
  WindowBounds bounds;  ///< Of a corner.

  bool operator==(const LayoutAxis&) const = default;
};

/// The rows or the columns of a matrix: some axes, the outermost first.
using Side = std::vector<LayoutAxis>;

std::int64_t length_of(const Side& side);

struct Layout {
  ValueId slot;
  std::int64_t start = 0;
  Shape batch_strides;
  Side rows;
  Side columns;

  /// The same view with as few axes as can be, but at least one on each side.
  [[nodiscard]] Layout merged() const;
  /// The elements from its first to its last, over a batch of these extents.
  [[nodiscard]] std::int64_t span(const Shape& batch) const;
  /// The most neighbours along one of its sides that every aligned access can take, up to 16 bytes.
  [[nodiscard]] int lanes(const Side& along, int element_bytes) const;
  /// Whether TMA can address it, with that side innermost.
  [[nodiscard]] bool suits_tma(const Side& along, int element_bytes) const;

  bool operator==(const Layout&) const = default;
};

/// Gives a launch what layouts.cl expects, and arg_start, for these matrices.
void describe_layouts(std::span<const Layout> layouts, LaunchBuilder& launch);

}  // namespace tensorop

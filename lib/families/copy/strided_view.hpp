#pragma once

#include <optional>
#include <vector>

#include "families/copy/problem.hpp"

namespace tensorop {

/// Where a tensor's elements, in C order, lie in another one. It has no shape of its own, so it outlasts any
/// reshape, and two views of the same elements are equal.
struct StridedView {
  struct Axis {
    std::int64_t extent = 1;
    std::int64_t stride = 0;

    auto operator<=>(const Axis&) const = default;
  };

  std::int64_t offset = 0;
  std::vector<Axis> axes;  ///< As few as can be, the outermost first.

  static StridedView of(const Shape& shape, const Shape& strides, std::int64_t offset = 0);
  static StridedView dense(std::int64_t elements) { return of({elements}, {1}); }
  static StridedView transposed(const Shape& shape, const Shape& perm);
  /// By NumPy's rules.
  static StridedView broadcast(const Shape& from, const Shape& to);
  /// Nothing for a copy that pads.
  static std::optional<StridedView> of(const CopyProblem& copy);

  [[nodiscard]] Shape extents() const;
  [[nodiscard]] std::int64_t elements() const { return product(extents()); }
  /// Whether it is all of a tensor of so many elements, in their order.
  [[nodiscard]] bool is_whole(std::int64_t count) const { return *this == dense(count); }
  /// The place of one of its elements.
  [[nodiscard]] std::int64_t place_of(std::int64_t index) const;

  /// A view of this view's elements, as a view of what this one is of. Nothing where no strides give that.
  [[nodiscard]] std::optional<StridedView> then(const StridedView& outer) const;
  /// One stride for each axis of a shape with its elements, and 0 for an axis of extent 1.
  [[nodiscard]] std::optional<Shape> strides_for(const Shape& shape) const;
  /// The way back, if it only reorders a tensor of so many elements.
  [[nodiscard]] std::optional<StridedView> inverse(std::int64_t count) const;
  [[nodiscard]] CopyProblem copy_from(int element_bytes, std::int64_t source_elements) const;
  /// On the host.
  [[nodiscard]] Tensor gathered(const Tensor& source, Shape shape) const;

  auto operator<=>(const StridedView&) const = default;
};

/// The shape with the fewest axes along which each of these views of equally many elements has strides.
std::optional<Shape> common_shape(std::span<const StridedView> views, std::int64_t elements);

}  // namespace tensorop

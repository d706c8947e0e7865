#include "families/copy/strided_view.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>
#include <set>

#include "families/copy/copy_view.hpp"
#include "tensor/parallel.hpp"

namespace tensorop {
namespace {

// Cuts an axis of `outer` into pieces that each run along one of `inner`'s axes, the innermost first.
// `reached` is how far along each of those the pieces so far may go.
bool add_pieces(const StridedView& inner, StridedView::Axis axis, Shape& reached,
                std::vector<StridedView::Axis>& pieces) {
  const Shape weights = dense_strides(inner.extents());
  while (axis.extent > 1 && axis.stride > 0) {
    const auto on =
        std::ranges::find_if(weights, [&](std::int64_t one) { return one <= axis.stride; }) - weights.begin();
    if (axis.stride % weights[on] != 0) return false;
    const std::int64_t step = axis.stride / weights[on];
    const std::int64_t room = inner.axes[on].extent;
    const bool stays = (axis.extent - 1) * step < room;
    if (!stays && (on == 0 || room % step != 0 || axis.extent % (room / step) != 0)) return false;
    const std::int64_t extent = stays ? axis.extent : room / step;
    reached[on] += (extent - 1) * step;
    pieces.push_back({extent, step * inner.axes[on].stride});
    axis = {axis.extent / extent, axis.stride * extent};
  }
  pieces.push_back(axis);
  return axis.stride >= 0;
}

}  // namespace

StridedView StridedView::of(const Shape& shape, const Shape& strides, std::int64_t offset) {
  if (product(shape) == 0) return {0, {{0, 1}}};
  StridedView view{offset};
  for (std::size_t i = 0; i < shape.size(); ++i) {
    if (shape[i] == 1) continue;
    if (!view.axes.empty() && view.axes.back().stride == shape[i] * strides[i]) {
      view.axes.back() = {view.axes.back().extent * shape[i], strides[i]};
    } else {
      view.axes.push_back({shape[i], strides[i]});
    }
  }
  return view;
}

StridedView StridedView::transposed(const Shape& shape, const Shape& perm) {
  const Shape dense = dense_strides(shape);
  Shape extents;
  Shape strides;
  for (const std::int64_t axis : perm) {
    extents.push_back(shape[axis]);
    strides.push_back(dense[axis]);
  }
  return of(extents, strides);
}

StridedView StridedView::broadcast(const Shape& from, const Shape& to) {
  Shape strides = dense_strides(from);
  for (std::size_t axis = 0; axis < from.size(); ++axis) strides[axis] *= from[axis] == 1 ? 0 : 1;
  strides.insert(strides.begin(), to.size() - from.size(), 0);
  return of(to, strides);
}

std::optional<StridedView> StridedView::of(const CopyProblem& copy) {
  if (std::ranges::any_of(copy.axes, is_padded)) return std::nullopt;
  Shape extents;
  Shape strides;
  for (const CopyAxis& axis : copy.axes) {
    extents.push_back(axis.extent);
    strides.push_back(axis.source_stride);
  }
  return of(extents, strides, copy.source_offset);
}

Shape StridedView::extents() const {
  Shape all;
  for (const Axis& axis : axes) all.push_back(axis.extent);
  return all;
}

std::int64_t StridedView::place_of(std::int64_t index) const {
  std::int64_t place = offset;
  for (const Axis& axis : std::views::reverse(axes)) {
    place += index % axis.extent * axis.stride;
    index /= axis.extent;
  }
  return place;
}

std::optional<StridedView> StridedView::then(const StridedView& outer) const {
  if (outer.elements() == 0) return outer;
  std::vector<Axis> pieces;
  Shape reached(axes.size());
  std::int64_t rest = outer.offset;
  for (std::size_t i = axes.size(); i-- > 0; rest /= axes[i].extent) reached[i] = rest % axes[i].extent;
  for (const Axis& axis : std::views::reverse(outer.axes)) {
    if (axes.size() <= 1) {
      pieces.push_back({axis.extent, axes.empty() ? 0 : axis.stride * axes[0].stride});
    } else if (!add_pieces(*this, axis, reached, pieces)) {
      return std::nullopt;
    }
  }
  // Together they must not carry into the next axis.
  if (!std::ranges::equal(reached, extents(), std::less())) return std::nullopt;
  Shape shape;
  Shape strides;
  for (const Axis& piece : std::views::reverse(pieces)) {
    shape.push_back(piece.extent);
    strides.push_back(piece.stride);
  }
  return of(shape, strides, place_of(outer.offset));
}

std::optional<Shape> StridedView::strides_for(const Shape& shape) const {
  if (elements() == 0) return std::nullopt;
  Shape strides = dense_strides(shape);
  for (std::size_t axis = 0; axis < shape.size(); ++axis)
    strides[axis] = shape[axis] == 1 ? 0 : place_of(strides[axis]) - offset;
  return of(shape, strides, offset) == *this ? std::optional(strides) : std::nullopt;
}

std::optional<StridedView> StridedView::inverse(std::int64_t count) const {
  const Shape shape = extents();
  Shape order(axes.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, std::greater(), [&](std::int64_t axis) { return axes[axis].stride; });
  const StridedView back = transposed(shape, order);
  const std::optional<StridedView> there_and_back = then(back);
  return there_and_back && there_and_back->is_whole(count) ? std::optional(back) : std::nullopt;
}

CopyProblem StridedView::copy_from(int element_bytes, std::int64_t source_elements) const {
  CopyProblem copy{element_bytes, source_elements, offset};
  for (const Axis& axis : axes) copy.axes.push_back({axis.extent, axis.stride, axis.extent});
  return copy;
}

Tensor StridedView::gathered(const Tensor& source, Shape shape) const {
  if (is_whole(source.elements())) return source.reshaped(std::move(shape));
  Tensor result({source.dtype(), std::move(shape)});
  const Axis row = axes.empty() ? Axis() : axes.back();
  if (row.extent == 0) return result;
  parallel_for({0, result.elements() / row.extent}, 1 + (1 << 16) / row.extent, [&](Range rows) {
    for (std::int64_t first = rows.first * row.extent; first < (rows.first + rows.count) * row.extent;
         first += row.extent) {
      const std::int64_t start = place_of(first);
      for (std::int64_t i = 0; i < row.extent; ++i)
        result.set_bits(first + i, source.bits(start + i * row.stride));
    }
  });
  return result;
}

std::optional<Shape> common_shape(std::span<const StridedView> views, std::int64_t elements) {
  std::set<std::int64_t> cuts{1, elements};
  for (const StridedView& view : views)
    std::ranges::copy(dense_strides(view.extents()), std::inserter(cuts, cuts.end()));
  Shape shape;
  for (auto outer = cuts.rbegin(), inner = std::next(outer); inner != cuts.rend(); outer = inner++) {
    if (*inner == 0 || *outer % *inner != 0) return std::nullopt;
    shape.push_back(*outer / *inner);
  }
  return shape;
}

}  // namespace tensorop

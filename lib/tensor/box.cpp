#include "tensor/box.hpp"

#include <cstdlib>

namespace tensorop {

std::int64_t Box::runs() const {
  std::int64_t count = 1;
  for (const BoxAxis& axis : axes) count *= axis.extent;
  return count;
}

Box strided_box(std::int64_t element_bytes, std::int64_t offset, const std::vector<BoxAxis>& axes) {
  Box box{offset * element_bytes, element_bytes};
  for (BoxAxis axis : axes) {
    if (axis.extent == 0) return {};
    if (axis.extent == 1) {
      box.offset += axis.offset(0) * element_bytes;
      continue;
    }
    axis.stride *= element_bytes;
    if (!box.axes.empty() && !box.axes.back().positions && !axis.positions &&
        box.axes.back().stride == axis.stride * axis.extent) {
      box.axes.back() = {box.axes.back().extent * axis.extent, axis.stride};
    } else {
      box.axes.push_back(axis);
    }
  }
  if (!box.axes.empty() && !box.axes.back().positions && box.axes.back().stride == box.run) {
    box.run *= box.axes.back().extent;
    box.axes.pop_back();
  }
  return box;
}

Box box_in(const Shape& shape, std::int64_t element_bytes, const Shape& first, const Shape& extents) {
  const Shape strides = dense_strides(shape);
  std::vector<BoxAxis> axes;
  std::int64_t offset = 0;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    offset += first[axis] * strides[axis];
    axes.push_back({extents[axis], strides[axis]});
  }
  return strided_box(element_bytes, offset, axes);
}

double cost_of(const Box& box) {
  auto cost = static_cast<double>(box.run);
  auto span = cost;
  for (std::size_t i = box.axes.size(); i-- > 0;) {
    const BoxAxis& axis = box.axes[i];
    const auto steps = static_cast<double>(axis.extent - 1);
    const auto reach = static_cast<double>(std::abs(axis.offset(axis.extent - 1) - axis.offset(0)));
    const double gap = std::clamp(reach / steps - span, 0.0, double{seek_bytes});
    cost += steps * (gap + cost);
    span += reach;
  }
  return cost + seek_bytes;
}

}  // namespace tensorop

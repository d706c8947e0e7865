#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <vector>

#include "tensor/tensor.hpp"

namespace tensorop {

struct BoxAxis {
  std::int64_t extent = 1;
  std::int64_t stride = 0;
  std::shared_ptr<const Shape> positions;  ///< If given, these are taken in place of 0, 1, 2...

  [[nodiscard]] std::int64_t offset(std::int64_t step) const {
    return (positions ? (*positions)[step] : step) * stride;
  }
  bool operator==(const BoxAxis&) const = default;
};

/// Some of a tensor's bytes, as runs of one length. Packed, they follow each other in the order of `axes`.
struct Box {
  std::int64_t offset = 0;
  std::int64_t run = 0;
  std::vector<BoxAxis> axes;

  [[nodiscard]] std::int64_t runs() const;
  [[nodiscard]] std::int64_t bytes() const { return runs() * run; }
  bool operator==(const Box&) const = default;
};

/// From an offset and strides in elements. The runs come out as long as they can be.
Box strided_box(std::int64_t element_bytes, std::int64_t offset, const std::vector<BoxAxis>& axes);

/// The part of a dense tensor that starts at the index `first`.
Box box_in(const Shape& shape, std::int64_t element_bytes, const Shape& first, const Shape& extents);

/// Calls `visit(offset, size)` for each stretch of the tensor that some packed bytes stand for, in order.
template <typename Visit>
void for_each_run(const Box& box, Range packed, const Visit& visit) {
  if (packed.count == 0) return;
  Shape steps(box.axes.size());
  std::int64_t start = box.offset;
  std::int64_t number = packed.first / box.run;
  for (std::size_t axis = steps.size(); axis-- > 0; number /= box.axes[axis].extent) {
    steps[axis] = number % box.axes[axis].extent;
    start += box.axes[axis].offset(steps[axis]);
  }
  for (std::int64_t skipped = packed.first % box.run; packed.count > 0; skipped = 0) {
    const std::int64_t size = std::min(box.run - skipped, packed.count);
    visit(start + skipped, size);
    packed.count -= size;
    for (std::size_t axis = steps.size(); axis-- > 0;) {
      start -= box.axes[axis].offset(steps[axis]);
      if (++steps[axis] == box.axes[axis].extent) steps[axis] = 0;
      start += box.axes[axis].offset(steps[axis]);
      if (steps[axis] > 0) break;
    }
  }
}

/// About how many bytes could be read or written in the time of one more call to do so.
inline constexpr std::int64_t seek_bytes = 4096;

/// What moving the box costs, in bytes: short gaps are passed through, and longer ones take a seek.
double cost_of(const Box& box);

}  // namespace tensorop

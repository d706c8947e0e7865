#pragma once

#include <cstdint>
#include <type_traits>

#include "reference/answer.hpp"
#include "reference/coordinates.hpp"

namespace tensorop::reference {

/// `element(index)` for each flat index in `range`, along one axis: a Tensor of Bits, or an Answer of
/// Estimates. It takes the indices in order.
template <typename Element>
auto tabulate(DType type, Range range, const Element& element) {
  const TensorInfo info{type, {range.count}};
  if constexpr (std::is_same_v<decltype(element(range.first)), Estimate>) {
    std::vector<Estimate> estimates;
    estimates.reserve(range.count);
    for (std::int64_t i = 0; i < range.count; ++i) estimates.push_back(element(range.first + i));
    return Answer(info, std::move(estimates));
  } else {
    Tensor result(info);
    for (std::int64_t i = 0; i < range.count; ++i) result.set_bits(i, element(range.first + i));
    return result;
  }
}

/// The same with `element(coordinates)`, for an output of that shape.
template <typename Element>
auto tabulate_positions(DType type, const Shape& shape, Range range, const Element& element) {
  Odometer position(shape, range);
  return tabulate(type, range, [&](std::int64_t /*index*/) {
    const auto result = element(position.at());
    position.advance();
    return result;
  });
}

}  // namespace tensorop::reference

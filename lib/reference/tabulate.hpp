#pragma once

#include <cstdint>
#include <type_traits>

#include "reference/answer.hpp"

namespace tensorop::reference {

/// `element(index)` for each flat index in `range`, along one axis: a Tensor of Bits, or an Answer of
/// Estimates.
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

}  // namespace tensorop::reference

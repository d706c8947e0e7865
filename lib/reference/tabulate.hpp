#pragma once

#include <algorithm>
#include <cstdint>

#include "tensor/parallel.hpp"
#include "tensor/tensor.hpp"

namespace tensorop::reference {

/// A one-axis tensor of `element(index)` for each flat index in `range`.
/// `cost` is roughly how many values one element reads; it decides whether threads are worth starting.
template <typename Element>
Tensor tabulate(DType type, Range range, std::int64_t cost, const Element& element) {
  constexpr std::int64_t reads_worth_a_thread = 1 << 15;
  Tensor result(TensorInfo{type, {range.count}});
  parallel_for(range, reads_worth_a_thread / std::max<std::int64_t>(cost, 1), [&](Range piece) {
    for (std::int64_t index = piece.first; index < piece.first + piece.count; ++index) {
      result.set_bits(index - range.first, element(index));
    }
  });
  return result;
}

}  // namespace tensorop::reference

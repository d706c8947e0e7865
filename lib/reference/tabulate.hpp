#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <type_traits>

#include "reference/answer.hpp"
#include "reference/coordinates.hpp"

namespace tensorop::reference {

/// Empty, with that capacity.
std::vector<Estimate> room_for_estimates(std::int64_t count);

/// Tensor::set_bits for elements in a row.
void set_all_bits(Tensor& tensor, std::int64_t first, std::span<const Bits> bits);

/// So many elements at a time stay in the nearest cache.
inline constexpr std::int64_t batch_length = 256;

/// `element(index)` for each flat index in `range`, along one axis: a Tensor of Bits, or an Answer of
/// Estimates. It takes the indices in order.
template <typename Element>
auto tabulate(DType type, Range range, const Element& element) {
  const TensorInfo info{type, {range.count}};
  if constexpr (std::is_same_v<decltype(element(range.first)), Estimate>) {
    std::vector<Estimate> estimates = room_for_estimates(range.count);
    for (std::int64_t i = 0; i < range.count; ++i) estimates.push_back(element(range.first + i));
    return Answer(info, std::move(estimates));
  } else {
    Tensor result(info);
    std::array<Bits, batch_length> room{};
    for (std::int64_t done = 0; done < range.count; done += batch_length) {
      const std::span batch = std::span(room).first(std::min(batch_length, range.count - done));
      std::int64_t index = range.first + done;
      for (Bits& bits : batch) bits = element(index++);
      set_all_bits(result, done, batch);
    }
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

/// Evenly spaced elements of a tensor.
struct Stretch {
  const Tensor* tensor;
  std::int64_t first;
  std::int64_t step = 1;
  std::int64_t count = INT64_MAX;
};

/// Puts each element's Bits into `to`, which has the stretch's length.
void read_stretch(const Stretch& from, Bits* to);

/// For an output whose elements are copies. `stretch_at(coordinates)` says where that element and the next
/// ones come from. Those beyond the end of the output's row are not used.
Tensor tabulate_stretches(DType type, const Shape& shape, Range range,
                          const std::function<Stretch(const Shape& at)>& stretch_at);

}  // namespace tensorop::reference

#include "reference/rearranging.hpp"

#include <algorithm>
#include <array>

#include "reference/tabulate.hpp"

namespace tensorop::reference {
namespace {

using Position = std::array<std::int64_t, max_rank>;

Position position_in(const Shape& shape, std::int64_t index) {
  Position position{};
  for (std::size_t axis = shape.size(); axis-- > 0; index /= shape[axis])
    position[axis] = index % shape[axis];
  return position;
}

Bits element_at(const Tensor& tensor, const Position& position) {
  std::int64_t index = 0;
  for (std::size_t axis = 0; axis < tensor.shape().size(); ++axis)
    index = index * tensor.shape()[axis] + position[axis];
  return tensor.bits(index);
}

template <typename Element>
Tensor by_position(DType type, const Shape& output, Range range, const Element& element) {
  return tabulate(type, range, [&](std::int64_t index) { return element(position_in(output, index)); });
}

std::int64_t from_start(const Tensor& indices, Bits bits, std::int64_t extent) {
  const std::int64_t index = to_signed(indices.dtype(), bits);
  return index < 0 ? index + extent : index;
}

}  // namespace

Tensor transpose(const Tensor& input, const std::vector<std::size_t>& permutation, Range range) {
  Shape output;
  for (const std::size_t axis : permutation) output.push_back(input.shape()[axis]);
  return by_position(input.dtype(), output, range, [&](const Position& at) {
    Position source{};
    for (std::size_t axis = 0; axis < output.size(); ++axis) source[permutation[axis]] = at[axis];
    return element_at(input, source);
  });
}

Tensor concat(std::span<const Tensor> inputs, std::size_t axis, const Shape& output, Range range) {
  Shape starts{0};
  for (const Tensor& input : inputs) starts.push_back(starts.back() + input.shape()[axis]);
  return by_position(inputs[0].dtype(), output, range, [&](Position at) {
    const auto input = std::ranges::upper_bound(starts, at[axis]) - starts.begin() - 1;
    at[axis] -= starts[input];
    return element_at(inputs[input], at);
  });
}

Tensor repeat(const Tensor& input, const Shape& output, Range range) {
  const Shape& shape = input.shape();
  return by_position(input.dtype(), output, range, [&](const Position& at) {
    Position source{};
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      source[axis] = at[output.size() - shape.size() + axis] % shape[axis];
    }
    return element_at(input, source);
  });
}

Tensor depth_to_space(const Tensor& input, std::int64_t block, bool channels_first, const Shape& output,
                      Range range) {
  return by_position(input.dtype(), output, range, [&](const Position& at) {
    const std::int64_t cell = at[2] % block * block + at[3] % block;
    const std::int64_t channel = channels_first ? at[1] * block * block + cell : cell * output[1] + at[1];
    return element_at(input, {at[0], channel, at[2] / block, at[3] / block});
  });
}

Tensor space_to_depth(const Tensor& input, std::int64_t block, bool channels_first, const Shape& output,
                      Range range) {
  const std::int64_t channels = input.shape()[1];
  return by_position(input.dtype(), output, range, [&](const Position& at) {
    const std::int64_t cell = channels_first ? at[1] % (block * block) : at[1] / channels;
    const std::int64_t channel = channels_first ? at[1] / (block * block) : at[1] % channels;
    return element_at(input, {at[0], channel, at[2] * block + cell / block, at[3] * block + cell % block});
  });
}

Tensor gather(const Tensor& data, const Tensor& indices, std::size_t axis, const Shape& output, Range range) {
  const std::size_t index_rank = indices.shape().size();
  return by_position(data.dtype(), output, range, [&](const Position& at) {
    Position in_indices{};
    for (std::size_t i = 0; i < index_rank; ++i) in_indices[i] = at[axis + i];
    Position source = at;
    source[axis] = from_start(indices, element_at(indices, in_indices), data.shape()[axis]);
    for (std::size_t i = axis + 1; i < data.shape().size(); ++i) source[i] = at[i + index_rank - 1];
    return element_at(data, source);
  });
}

Tensor gather_elements(const Tensor& data, const Tensor& indices, std::size_t axis, Range range) {
  return by_position(data.dtype(), indices.shape(), range, [&](Position at) {
    at[axis] = from_start(indices, element_at(indices, at), data.shape()[axis]);
    return element_at(data, at);
  });
}

}  // namespace tensorop::reference

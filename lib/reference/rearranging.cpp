#include "reference/rearranging.hpp"

#include <algorithm>
#include <array>

#include "reference/tabulate.hpp"

namespace tensorop::reference {
namespace {

Bits element_at(const Tensor& tensor, std::span<const std::int64_t> position) {
  return tensor.bits(index_at(position, tensor.shape()));
}

Stretch rest_of_row(const Tensor& tensor, const Shape& position) {
  return {&tensor, index_at(position, tensor.shape()), 1, tensor.shape().back() - position.back()};
}

std::int64_t from_start(const Tensor& indices, Bits bits, std::int64_t extent) {
  const std::int64_t index = to_signed(indices.dtype(), bits);
  return index < 0 ? index + extent : index;
}

}  // namespace

Tensor transpose(const Tensor& input, const std::vector<std::size_t>& permutation, Range range) {
  Shape output;
  for (const std::size_t axis : permutation) output.push_back(input.shape()[axis]);
  const std::int64_t step = output.empty() ? 0 : dense_strides(input.shape())[permutation.back()];
  Shape source = input.shape();
  return tabulate_stretches(input.dtype(), output, range, [&](const Shape& at) {
    for (std::size_t axis = 0; axis < output.size(); ++axis) source[permutation[axis]] = at[axis];
    return Stretch{&input, index_at(source, input.shape()), step};
  });
}

Tensor concat(std::span<const Tensor> inputs, std::size_t axis, const Shape& output, Range range) {
  Shape starts{0};
  for (const Tensor& input : inputs) starts.push_back(starts.back() + input.shape()[axis]);
  Shape source;
  return tabulate_stretches(inputs[0].dtype(), output, range, [&](const Shape& at) {
    const auto input = std::ranges::upper_bound(starts, at[axis]) - starts.begin() - 1;
    source = at;
    source[axis] -= starts[input];
    return rest_of_row(inputs[input], source);
  });
}

Tensor repeat(const Tensor& input, const Shape& output, Range range) {
  const Shape& shape = input.shape();
  Shape source = input.shape();
  return tabulate_stretches(input.dtype(), output, range, [&](const Shape& at) {
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
      source[axis] = at[output.size() - shape.size() + axis] % shape[axis];
    }
    return shape.empty() || shape.back() == 1 ? Stretch{&input, index_at(source, shape), 0}
                                              : rest_of_row(input, source);
  });
}

Tensor depth_to_space(const Tensor& input, std::int64_t block, bool channels_first, const Shape& output,
                      Range range) {
  return tabulate_positions(input.dtype(), output, range, [&](const Shape& at) {
    const std::int64_t cell = at[2] % block * block + at[3] % block;
    const std::int64_t channel = channels_first ? at[1] * block * block + cell : cell * output[1] + at[1];
    return element_at(input, std::array{at[0], channel, at[2] / block, at[3] / block});
  });
}

Tensor space_to_depth(const Tensor& input, std::int64_t block, bool channels_first, const Shape& output,
                      Range range) {
  const std::int64_t channels = input.shape()[1];
  return tabulate_positions(input.dtype(), output, range, [&](const Shape& at) {
    const std::int64_t cell = channels_first ? at[1] % (block * block) : at[1] / channels;
    const std::int64_t channel = channels_first ? at[1] / (block * block) : at[1] % channels;
    return element_at(input,
                      std::array{at[0], channel, at[2] * block + cell / block, at[3] * block + cell % block});
  });
}

Tensor gather(const Tensor& data, const Tensor& indices, std::size_t axis, const Shape& output, Range range) {
  const std::size_t index_rank = indices.shape().size();
  Shape source = data.shape();
  const auto place_of = [&](const Shape& at) {
    for (std::size_t i = 0; i < axis; ++i) source[i] = at[i];
    source[axis] =
        from_start(indices, element_at(indices, std::span(at).subspan(axis, index_rank)), data.shape()[axis]);
    for (std::size_t i = axis + 1; i < data.shape().size(); ++i) source[i] = at[i + index_rank - 1];
    return index_at(source, data.shape());
  };
  if (axis + 1 == source.size())
    return tabulate_positions(data.dtype(), output, range,
                              [&](const Shape& at) { return data.bits(place_of(at)); });
  return tabulate_stretches(data.dtype(), output, range, [&](const Shape& at) {
    return Stretch{&data, place_of(at)};
  });
}

Tensor gather_elements(const Tensor& data, const Tensor& indices, std::size_t axis, Range range) {
  Shape source;
  return tabulate_positions(data.dtype(), indices.shape(), range, [&](const Shape& at) {
    source = at;
    source[axis] = from_start(indices, element_at(indices, at), data.shape()[axis]);
    return element_at(data, source);
  });
}

}  // namespace tensorop::reference

#include "reference/elementwise.hpp"

#include "reference/element_functions.hpp"
#include "tensor/parallel.hpp"

namespace tensorop::reference {

std::int64_t broadcast_index(std::int64_t index, const Shape& output, const Shape& input) {
  std::int64_t source = 0;
  std::int64_t stride = 1;
  for (std::size_t from_end = 1; from_end <= input.size(); ++from_end) {
    const std::int64_t output_extent = output[output.size() - from_end];
    const std::int64_t input_extent = input[input.size() - from_end];
    if (input_extent != 1) source += index % output_extent * stride;
    index /= output_extent;
    stride *= input_extent;
  }
  return source;
}

Tensor elementwise(std::string_view function, std::span<const Tensor> inputs,
                   std::span<const Element> constants, const TensorInfo& output, Range range) {
  constexpr std::int64_t worth_a_thread = 1 << 14;
  const ElementFunction& apply = element_function(function);
  const std::int64_t elements = output.elements();
  Tensor result(TensorInfo{output.dtype, {range.count}});
  parallel_for(range, worth_a_thread, [&](Range piece) {
    std::vector<Element> operands(inputs.size());
    operands.insert(operands.end(), constants.begin(), constants.end());
    for (std::int64_t index = piece.first; index < piece.first + piece.count; ++index) {
      for (std::size_t i = 0; i < inputs.size(); ++i) {
        const Tensor& input = inputs[i];
        const bool dense = input.elements() == elements;
        operands[i] = {input.dtype(),
                       input.bits(dense ? index : broadcast_index(index, output.shape, input.shape()))};
      }
      result.set_bits(index - range.first, apply(operands, output.dtype));
    }
  });
  return result;
}

}  // namespace tensorop::reference

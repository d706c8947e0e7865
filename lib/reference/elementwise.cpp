#include "reference/elementwise.hpp"

#include "reference/element_functions.hpp"
#include "reference/element_losses.hpp"

namespace tensorop::reference {
namespace {

/// Calls `visit(i, operands)` for each element of the range.
template <typename Visit>
void for_each_operands(std::span<const Tensor> inputs, std::span<const Element> constants,
                       const TensorInfo& output, Range range, const Visit& visit) {
  std::vector<Element> operands;
  std::vector<BroadcastWalk> walks;
  for (const Tensor& input : inputs) {
    operands.push_back({input.dtype()});
    walks.emplace_back(output.shape, input.shape(), range.first);
  }
  operands.insert(operands.end(), constants.begin(), constants.end());
  for (std::int64_t index = range.first; index < range.first + range.count; ++index) {
    for (std::size_t i = 0; i < walks.size(); ++i) operands[i].bits = inputs[i].bits(walks[i].next());
    visit(index - range.first, operands);
  }
}

}  // namespace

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

// A row is the last axes along which the input either moves with the output or stands still.
void BroadcastWalk::start_row() {
  const bool is_dense = product(input_) == product(output_);
  const auto extent_at = [&](std::size_t from_end) {
    return from_end <= input_.size() ? input_[input_.size() - from_end] : 1;
  };
  step_ = is_dense || extent_at(1) != 1 ? 1 : 0;
  std::int64_t row = 1;
  for (std::size_t from_end = 1; from_end <= output_.size(); ++from_end) {
    const std::int64_t extent = output_[output_.size() - from_end];
    if (!is_dense && extent_at(from_end) != (step_ == 1 ? extent : 1)) break;
    row *= extent;
  }
  source_ = is_dense ? index_ : broadcast_index(index_, output_, input_);
  left_ = row - index_ % row;
  index_ += left_;
}

Answer elementwise(std::string_view function, std::span<const Tensor> inputs,
                   std::span<const Element> constants, const TensorInfo& output, Range range) {
  const ElementFunction& apply = element_function(function);
  Tensor result(TensorInfo{output.dtype, {range.count}});
  for_each_operands(inputs, constants, output, range, [&](std::int64_t i, std::span<const Element> x) {
    result.set_bits(i, apply(x, output.dtype));
  });
  const ElementLoss loss = element_loss(function);
  if (loss == nullptr || !is_float(output.dtype)) return result;
  return {result, [=, tensors = std::vector(inputs.begin(), inputs.end()),
                   numbers = std::vector(constants.begin(), constants.end())](const Roundoffs& roundoffs) {
            std::vector<double> bounds(range.count);
            for_each_operands(tensors, numbers, output, range,
                              [&](std::int64_t i, std::span<const Element> x) {
                                bounds[i] = roundoffs.bound({result.value(i), loss(x, result.value(i))});
                              });
            return bounds;
          }};
}

}  // namespace tensorop::reference

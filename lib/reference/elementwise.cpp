#include "reference/elementwise.hpp"

#include "reference/element_functions.hpp"
#include "reference/element_losses.hpp"
#include "reference/tabulate.hpp"

namespace tensorop::reference {
namespace {

/// Calls `visit(batch, operands)` for parts of the range, counted from its start. The operands of one element
/// follow those of the other.
template <typename Visit>
void for_each_batch(std::span<const Tensor> inputs, std::span<const Element> constants,
                    const TensorInfo& output, Range range, const Visit& visit) {
  std::vector<Element> of_one;
  std::vector<BroadcastWalk> walks;
  for (const Tensor& input : inputs) {
    of_one.push_back({input.dtype()});
    walks.emplace_back(output.shape, input.shape(), range.first);
  }
  of_one.insert(of_one.end(), constants.begin(), constants.end());
  const std::size_t each = of_one.size();
  std::vector<Bits> column(std::min(batch_length, range.count));
  std::vector<Element> operands;
  while (operands.size() < column.size() * each)
    operands.insert(operands.end(), of_one.begin(), of_one.end());
  for (std::int64_t done = 0; done < range.count; done += batch_length) {
    column.resize(std::min(batch_length, range.count - done));
    for (std::size_t input = 0; input < walks.size(); ++input) {
      walks[input].read(inputs[input], column);
      for (std::size_t i = 0; i < column.size(); ++i) operands[i * each + input].bits = column[i];
    }
    visit(Range{done, std::ssize(column)}, std::span(operands).first(column.size() * each));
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

void BroadcastWalk::read(const Tensor& tensor, std::span<Bits> to) {
  while (!to.empty()) {
    if (left_ == 0) start_row();
    const std::int64_t count = std::min<std::int64_t>(left_, std::ssize(to));
    read_stretch({&tensor, source_, step_, count}, to.data());
    source_ += count * step_;
    left_ -= count;
    to = to.subspan(count);
  }
}

Answer elementwise(std::string_view function, std::span<const Tensor> inputs,
                   std::span<const Element> constants, const TensorInfo& output, Range range) {
  const ElementFunction& apply = element_function(function);
  Tensor result(TensorInfo{output.dtype, {range.count}});
  std::vector<Bits> bits;
  for_each_batch(inputs, constants, output, range, [&](Range batch, std::span<const Element> x) {
    bits.resize(batch.count);
    apply(x, output.dtype, bits);
    set_all_bits(result, batch.first, bits);
  });
  const ElementLoss loss = element_loss(function);
  if (loss == nullptr || !is_float(output.dtype)) return result;
  return {result, [=, tensors = std::vector(inputs.begin(), inputs.end()),
                   numbers = std::vector(constants.begin(), constants.end())](const Roundoffs& roundoffs) {
            std::vector<double> bounds(range.count);
            const std::size_t each = tensors.size() + numbers.size();
            for_each_batch(tensors, numbers, output, range, [&](Range batch, std::span<const Element> x) {
              for (std::int64_t i = 0; i < batch.count; ++i) {
                const double value = result.value(batch.first + i);
                bounds[batch.first + i] = roundoffs.bound({value, loss(x.subspan(i * each, each), value)});
              }
            });
            return bounds;
          }};
}

}  // namespace tensorop::reference

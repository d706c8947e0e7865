#include "runtime/host_reference.hpp"

#include <algorithm>

#include "reference/line_notes.hpp"
#include "runtime/memory.hpp"
#include "tensor/parallel.hpp"

namespace tensorop {

// They spare the reference going over a long line again for each block of one output.
struct HostReference::Notes {
  int output = 0;
  reference::LineNotes lines;
};

HostReference::HostReference(Operation operation, std::vector<Value> inputs, std::int64_t max_memory)
    : operation_(std::move(operation)),
      values_(std::move(inputs)),
      block_memory_(MemoryShares(max_memory).staging),
      mapped_(std::make_unique<MappedTensors>(MemoryShares(max_memory).reference)) {}

std::span<const Tensor> HostReference::load_inputs() {
  while (inputs_.size() < values_.size()) inputs_.push_back(mapped_->view(values_[inputs_.size()].reader()));
  return inputs_;
}

std::span<const Tensor> HostReference::reference_inputs() {
  if (!operation_.reference_inputs) return load_inputs();
  return reference_inputs_ ? *reference_inputs_
                           : reference_inputs_.emplace(operation_.reference_inputs(load_inputs()));
}

std::span<const reference::Answer> HostReference::whole_outputs() {
  if (whole_outputs_.empty()) whole_outputs_ = operation_.whole_reference(reference_inputs());
  return whole_outputs_;
}

const TensorInfo& HostReference::info(int output) {
  return operation_.whole_reference ? whole_outputs()[output].values.info() : operation_.outputs.at(output);
}

std::int64_t HostReference::block() const {
  // For an element's estimate, or for the note that a softmax or a running sum keeps of its line.
  constexpr std::int64_t bytes_an_element = 64;
  const std::int64_t most = std::max<std::int64_t>(block_memory_ / bytes_an_element, 1 << 16);
  return std::min(most, std::max<std::int64_t>(operation_.sum_length, 1 << 22));
}

void HostReference::for_each_part(int output, Range range,
                                  const std::function<void(Range, const reference::Answer&)>& use) {
  if (operation_.whole_reference) return use(range, whole_outputs()[output].part(range));
  const std::span<const Tensor> inputs = reference_inputs();
  if (!notes_ || notes_->output != output) {
    notes_ = std::make_shared<Notes>();
    notes_->output = output;
  }
  constexpr std::int64_t least_work = 1 << 16;
  // A few output elements can be much work, as in a global pool.
  const std::int64_t elements = std::max<std::int64_t>(info(output).elements(), 1);
  const std::int64_t own_work = std::max(operation_.bytes / elements / 4, std::int64_t{1});
  // Elements may share a long line, as those of an FFT do. Each share then has that to go over.
  const std::int64_t least_share =
      std::max(least_work / std::max(operation_.sum_length, own_work),
               operation_.sum_length / std::max(operation_.flops / elements, own_work));
  const std::int64_t step = block();
  parallel_for(range, least_share, [&](Range share) {
    const reference::LineNotes::Use remember(notes_->lines);
    for (std::int64_t done = 0; done < share.count; done += step) {
      const Range part{share.first + done, std::min(step, share.count - done)};
      use(part, operation_.reference(inputs, output, part));
    }
  });
}

Tensor HostReference::read(int output, Range range) {
  Tensor result(TensorInfo{info(output).dtype, {range.count}});
  for_each_part(output, range, [&](Range part, const reference::Answer& answer) {
    std::ranges::copy(answer.values.bytes(),
                      result.view({part.first - range.first, part.count}).bytes().begin());
  });
  return result;
}

void HostReference::write(int output, Store& store, const ProgressReport& progress) {
  const std::int64_t elements = info(output).elements();
  const std::int64_t step = block();
  for (std::int64_t first = 0; first < elements; first += step) {
    for_each_part(output, {first, std::min(step, elements - first)},
                  [&](Range part, const reference::Answer& answer) {
                    store.write(part.first * size_of(answer.values.dtype()), answer.values.bytes());
                  });
    if (progress) progress(first + step, elements);
  }
}

Tensor reference_output(const Operation& operation, std::span<const Tensor> inputs, int output) {
  HostReference reference(operation, values_of(inputs));
  const TensorInfo& info = reference.info(output);
  return reference.read(output, {0, info.elements()}).reshaped(info.shape);
}

}  // namespace tensorop

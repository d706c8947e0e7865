#include "runtime/reference_stream.hpp"

#include <algorithm>
#include <memory>

#include "reference/line_notes.hpp"
#include "tensor/parallel.hpp"

namespace tensorop {

Operation remembering_lines(Operation operation) {
  operation.reference = [notes = std::make_shared<reference::LineNotes>(), plain = operation.reference](
                            std::span<const Tensor> inputs, int output, Range range) {
    const reference::LineNotes::Use use(*notes);
    return plain(inputs, output, range);
  };
  return operation;
}

std::int64_t reference_block(const Operation& operation, int output, std::int64_t memory) {
  // A softmax or a running sum keeps a note of each line that a block touches.
  constexpr std::int64_t bytes_a_note = 64;
  const std::int64_t usual = std::clamp<std::int64_t>(memory / bytes_a_note, 1 << 16, 1 << 22);
  return std::max(usual, std::min(operation.sum_length, memory / size_of(operation.outputs[output].dtype)));
}

void stream_reference(const Operation& operation, std::span<const Tensor> inputs, int output, Store& store,
                      std::int64_t memory, const ProgressReport& progress) {
  const TensorInfo& info = operation.outputs[output];
  const std::int64_t block = reference_block(operation, output, memory);
  const Operation remembering = remembering_lines(operation);
  const std::int64_t grain = (1 << 16) / std::max<std::int64_t>(operation.sum_length, 1);
  for (std::int64_t first = 0; first < info.elements(); first += block) {
    parallel_for({first, std::min(block, info.elements() - first)}, grain, [&](Range share) {
      store.write(share.first * size_of(info.dtype), remembering.reference(inputs, output, share).bytes());
    });
    if (progress) progress(first + block, info.elements());
  }
}

}  // namespace tensorop

#include "harness/compare/verify.hpp"

#include <algorithm>
#include <mutex>

#include "tensor/parallel.hpp"

namespace tensorop {
namespace {

/// Hands `use` the reference's answer for `range`, block by block and from several threads.
void for_reference_blocks(const Operation& operation, std::span<const Tensor> inputs, int output, Range range,
                          const std::function<void(Range, const Tensor&)>& use) {
  constexpr std::int64_t block = 1 << 16;
  // A few output elements can be much work, as in a global pool.
  const std::int64_t elements = std::max<std::int64_t>(operation.outputs.at(output).elements(), 1);
  const std::int64_t work_each =
      std::max({operation.sum_length, operation.bytes / elements / 4, std::int64_t{1}});
  parallel_for(range, block / work_each, [&](Range share) {
    // A softmax or a running sum goes over its whole line for each piece.
    const std::int64_t step = std::max(block, operation.sum_length);
    for (std::int64_t done = 0; done < share.count; done += step) {
      const Range piece{share.first + done, std::min(step, share.count - done)};
      use(piece, operation.reference(inputs, output, piece));
    }
  });
}

}  // namespace

Tensor reference_output(const Operation& operation, std::span<const Tensor> inputs, int output) {
  Tensor result(operation.outputs.at(output));
  for_reference_blocks(operation, inputs, output, {0, result.elements()},
                       [&](Range range, const Tensor& answer) {
                         std::ranges::copy(answer.bytes(), result.view(range).bytes().begin());
                       });
  return result;
}

void verify_piece(Comparison& comparison, const Operation& operation, std::span<const Tensor> inputs,
                  int output, std::int64_t first, const Tensor& piece) {
  std::mutex mutex;
  for_reference_blocks(
      operation, inputs, output, {first, piece.elements()}, [&](Range range, const Tensor& answer) {
        Comparison part = start_comparison(comparison.actual, comparison.tolerance);
        compare_piece(part, range.first, piece.view({range.first - first, range.count}), answer);
        const std::scoped_lock lock(mutex);
        merge(comparison, part);
      });
}

Comparison verify(const Operation& operation, std::span<const Tensor> inputs, int output,
                  const Tensor& actual, const Tolerance& tolerance) {
  Comparison comparison = start_comparison(operation.outputs.at(output), tolerance);
  if (actual.elements() != comparison.expected.elements() || actual.dtype() != comparison.expected.dtype) {
    comparison.actual = actual.info();
    return comparison;
  }
  verify_piece(comparison, operation, inputs, output, 0, actual);
  return comparison;
}

}  // namespace tensorop

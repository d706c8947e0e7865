#include "harness/compare/check.hpp"

#include <algorithm>
#include <mutex>

#include "harness/compare/compare_report.hpp"
#include "harness/compare/sampled_ranges.hpp"

namespace tensorop {

Check::Check(const Operation& operation, std::vector<Value> inputs, CheckOptions options)
    : options_(std::move(options)),
      reference_(operation, std::move(inputs), options_.max_memory.value_or(INT64_MAX)) {}

const Tolerance& Check::tolerance(int output, Answer answer) {
  const auto [entry, is_new] = tolerances_.try_emplace({output, answer});
  if (!is_new) return entry->second;
  const Operation& operation = reference_.operation();
  // Only the tolerance of a sum follows the inputs' values.
  const auto inputs = operation.sum_length > 0 ? reference_.load_inputs() : std::span<const Tensor>();
  return entry->second = tolerance_for(operation, output, inputs, options_.stated, answer);
}

const Tensor& Check::answer(int output) {
  if (!answers_.contains(output)) {
    const TensorInfo& info = reference_.info(output);
    answers_[output] = reference_.read(output, {0, info.elements()}).reshaped(info.shape);
  }
  return answers_[output];
}

const std::vector<Check::Sample>& Check::samples(int output) {
  constexpr std::int64_t affordable_flops = 1 << 24;
  if (samples_.contains(output)) return samples_[output];
  const TensorInfo& info = reference_.info(output);
  const std::int64_t cost =
      std::max<std::int64_t>(reference_.operation().flops / std::max<std::int64_t>(info.elements(), 1), 1);
  std::vector<Sample> taken;
  for (const Range range :
       ranges_to_check(info.shape, std::clamp<std::int64_t>(affordable_flops / cost, 64, 1 << 20)))
    taken.push_back({range, reference_.read(output, range)});
  return samples_[output] = std::move(taken);
}

void Check::compare_in_blocks(int output, const Value& actual, Comparison& comparison) {
  const std::int64_t elements = actual.info().elements();
  const std::int64_t step = reference_.block(output);
  const Comparison empty = comparison;
  std::mutex mutex;
  for (std::int64_t first = 0; first < elements; first += step) {
    const Tensor block = actual.read({first, std::min(step, elements - first)});
    reference_.for_each_part(output, {first, block.elements()}, [&](Range range, const Tensor& answer) {
      Comparison part = empty;
      compare_piece(part, range.first, block.view({range.first - first, range.count}), answer);
      const std::scoped_lock lock(mutex);
      merge(comparison, part);
    });
    if (options_.progress) options_.progress(first, elements);
  }
}

Comparison Check::against_golden(int output, const Value& actual, const TensorReader& golden) {
  return compare(actual.reader(), golden, tolerance(output, Answer::golden));
}

Comparison Check::against_reference(int output, const Value& actual) {
  const Tolerance& allowed = tolerance(output, Answer::reference);
  if (!options_.sampled && !options_.max_memory) return compare(actual.reader(), answer(output), allowed);
  Comparison comparison = start_comparison(reference_.info(output), allowed);
  comparison.actual = actual.info();
  if (!comparison.comparable()) return comparison;
  if (options_.sampled) {
    for (const Sample& sample : samples(output))
      compare_piece(comparison, sample.range.first, actual.read(sample.range), sample.answer);
  } else {
    compare_in_blocks(output, actual, comparison);
  }
  return comparison;
}

std::int64_t Check::elements_checked() {
  std::int64_t count = 0;
  for (int output = 0; output < std::ssize(reference_.operation().outputs); ++output) {
    if (!options_.sampled) count += reference_.info(output).elements();
    for (const Sample& sample : options_.sampled ? samples(output) : std::vector<Sample>())
      count += sample.range.count;
  }
  return count;
}

std::string Check::fault_in(std::span<const Value> outputs) {
  for (int output = 0; output < std::ssize(outputs); ++output) {
    const Comparison comparison = against_reference(output, outputs[output]);
    if (!comparison.match())
      return fmt::format("output {} is not the reference's: {}", output + 1, comparison_text(comparison));
  }
  return "";
}

}  // namespace tensorop

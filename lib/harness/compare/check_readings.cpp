// A golden that fails may be right under another runtime's choices, or its reading of the operator.

#include "harness/compare/check.hpp"
#include "ops/other_readings.hpp"

namespace tensorop {

Comparison Check::against_golden(int output, const Value& actual, const TensorReader& golden,
                                 Goldens goldens) {
  // Both answers are held whole, with their bounds.
  constexpr std::int64_t bytes_an_element = 64;
  const bool fits = golden.elements() <= options_.max_memory.value_or(INT64_MAX) / bytes_an_element;
  // A top_k holds its outputs whole anyway.
  const bool may_choose = (fits || reference_.operation().whole_reference) &&
                          golden.info() == reference_.operation().outputs.at(output);
  if (const auto choices =
          may_choose ? OpenChoices::of(reference_.operation(), reference_.inputs()) : std::nullopt)
    return compare_with_golden(output, actual, choices->as_ours(output, golden.read_all(), goldens));
  Comparison comparison = compare_with_golden(output, actual, golden);
  if (comparison.match() || !fits) return comparison;
  const std::optional<OtherReading> reading = other_reading(reference_.operation());
  if (!reading || reading->operation.outputs.at(output) != golden.info()) return comparison;
  Check other(reading->operation, values_of(reference_.load_inputs()), options_);
  // Where both readings give one answer, the fault is the result's own.
  if (other.compare_with_golden(output, other.answer(output), golden).match() &&
      !compare_with_golden(output, answer(output), golden).match())
    comparison.hint = "the golden matches the other reading of this operator: " + reading->meaning;
  return comparison;
}

}  // namespace tensorop

// A golden that fails may be right under another runtime's reading of the operator.

#include "harness/compare/check.hpp"
#include "ops/other_readings.hpp"

namespace tensorop {

Comparison Check::against_golden(int output, const Value& actual, const TensorReader& golden) {
  Comparison comparison = compare_with_golden(output, actual, golden);
  // Both answers are held whole, with their bounds.
  constexpr std::int64_t bytes_an_element = 64;
  if (comparison.match() || golden.elements() > options_.max_memory.value_or(INT64_MAX) / bytes_an_element)
    return comparison;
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

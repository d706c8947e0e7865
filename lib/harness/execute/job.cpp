#include "harness/execute/job.hpp"

#include "harness/compare/only_nans.hpp"

namespace tensorop {
namespace {

constexpr std::string_view doubt_of_loops =
    "the driver ended the shader's loops early, as llvmpipe and lavapipe do after 65,535 rounds in one work "
    "item. Try smaller tensors, or a GPU";

}  // namespace

const TensorReader* Job::golden(int output) const {
  if (output >= std::ssize(goldens)) return nullptr;
  const std::optional<TensorReader>& given = goldens[output];
  return given ? &*given : nullptr;
}

Check& Job::reference() {
  return reference_ ? *reference_ : reference_.emplace(operation_, inputs_, options_);
}

Comparison Job::against_golden(int output, const Value& actual) {
  Comparison comparison = reference().against_golden(output, actual, *golden(output), goldens);
  if (comparison.match() || comparison.dropped || !within_carried_bounds) return comparison;
  // The golden's inputs excuse nothing of the device's.
  if (Comparison own = reference().against_reference(output, actual); own.failed()) return own;
  return within_carried_bounds(output, actual);
}

Findings Job::check(const Outcome& outcome, Compare with) {
  Findings found{.write_faults = outcome.write_faults};
  for (int output = 0; with != Compare::nothing && output < std::ssize(outcome.outputs); ++output) {
    const Value& actual = outcome.outputs[output];
    const bool uses_golden = with != Compare::reference && golden(output) != nullptr;
    if (with == Compare::both || (with != Compare::golden && !uses_golden))
      found.comparisons.push_back(
          {Finding::Kind::reference, output, reference().against_reference(output, actual)});
    if (uses_golden)
      found.comparisons.push_back({Finding::Kind::golden, output, against_golden(output, actual)});
  }
  for (Finding& one : found.comparisons) {
    if (outcome.loops_were_ended && one.comparison.comparable()) one.comparison.doubt = doubt_of_loops;
  }
  found.has_only_nans = follows_others && only_passes_on_nans(inputs_, outcome.outputs);
  return found;
}

Closeness Job::closeness(int output, const Value& actual) {
  const TensorReader* given = golden(output);
  return closeness_of(actual.reader(), given != nullptr ? *given : TensorReader(reference().answer(output)));
}

}  // namespace tensorop

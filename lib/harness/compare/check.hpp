#pragma once

#include <map>
#include <string>
#include <vector>

#include "harness/compare/compare.hpp"
#include "harness/compare/open_choices.hpp"
#include "runtime/host_reference.hpp"

namespace tensorop {

struct CheckOptions {
  StatedTolerance stated;
  /// Whether to take from the reference only as much as it computes in a moment.
  bool sampled = false;
  /// As --max-memory gives it. With none, the reference's answers are kept for the next result.
  std::optional<std::int64_t> max_memory;
  ProgressReport progress;
};

/// The reference's elements, and what each is allowed.
struct BoundedAnswer {
  Range range;
  Tensor values;
  Tolerance common;
  std::vector<double> atols;  ///< Or none, where all have the common one.
};

/// Judges an operation's results, for every command: against goldens, or against the reference.
class Check {
 public:
  Check(const Operation& operation, std::vector<Value> inputs, CheckOptions options = {});

  /// Runs the reference where the golden is off by more than every element is allowed. `goldens` are
  /// those of all outputs, which must have made the same open choices.
  Comparison against_golden(int output, const Value& actual, const TensorReader& golden,
                            Goldens goldens = {});
  Comparison against_reference(int output, const Value& actual);

  /// Adds that to a comparison which has not failed. Without a golden, the reference's values are expected.
  void look_for_dropped_operand(int output, const TensorReader& actual,
                                const std::optional<TensorReader>& golden, Comparison& comparison);

  CheckResult all_against_reference(std::span<const Value> outputs);
  /// Its report, for data on which anything but a pass is a fault.
  std::string fault_in(std::span<const Value> outputs) { return all_against_reference(outputs).report; }

  /// How many elements of all outputs that compares.
  std::int64_t elements_checked();

  /// The reference's answer for a whole output.
  const Tensor& answer(int output);
  /// The same, with its bounds for some comparison. It is not kept.
  BoundedAnswer bounded_answer(int output, Against against);

 private:
  Comparison compare_with_golden(int output, const Value& actual, const TensorReader& golden);
  [[nodiscard]] Allowance allowance(int output, Against against) const;
  BoundedAnswer take(int output, Range range, Against against);
  const BoundedAnswer& whole(int output);
  const std::vector<BoundedAnswer>& samples(int output);
  /// Without a golden, the reference's values are expected.
  void judge(int output, Range range, const Tensor& actual, const Tensor* golden, Comparison& comparison,
             OverallError& overall);

  CheckOptions options_;
  HostReference reference_;
  std::map<int, BoundedAnswer> wholes_;
  std::map<int, std::vector<BoundedAnswer>> samples_;
};

}  // namespace tensorop

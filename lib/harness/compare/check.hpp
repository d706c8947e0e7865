#pragma once

#include <map>
#include <string>
#include <vector>

#include "harness/compare/compare.hpp"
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

/// Judges an operation's results, for every command: against goldens, or against the reference.
class Check {
 public:
  Check(const Operation& operation, std::vector<Value> inputs, CheckOptions options = {});

  /// Widens the defaults for one output's golden.
  void allow_golden(int output, const Tolerance& least) { least_for_goldens_[output] = least; }

  /// Runs the reference where the golden is off by more than every element is allowed.
  Comparison against_golden(int output, const Value& actual, const TensorReader& golden);
  Comparison against_reference(int output, const Value& actual);

  /// The report of the first output that is not the reference's; empty if all are.
  std::string fault_in(std::span<const Value> outputs);

  /// How many elements of all outputs that compares.
  std::int64_t elements_checked();

  /// The reference's answer for a whole output.
  const Tensor& answer(int output);

 private:
  struct Kept {
    Range range;
    Tensor answer;
    std::vector<double> atols;
  };

  [[nodiscard]] Allowance allowance(int output, Against against) const;
  Kept take(int output, Range range);
  const Kept& whole(int output);
  const std::vector<Kept>& samples(int output);
  /// Without a golden, the reference's values are expected.
  void judge(int output, Range range, const Tensor& actual, const Tensor* golden, Comparison& comparison);

  CheckOptions options_;
  HostReference reference_;
  std::map<int, Tolerance> least_for_goldens_;
  std::map<int, Kept> wholes_;
  std::map<int, std::vector<Kept>> samples_;
};

}  // namespace tensorop

#pragma once

#include "harness/compare/check.hpp"
#include "harness/compare/closeness.hpp"
#include "harness/execute/findings.hpp"
#include "harness/execute/kernel_selection.hpp"
#include "io/source.hpp"
#include "runtime/compiled_plan.hpp"

namespace tensorop {

/// What one run of a job gave, and how.
struct Outcome {
  std::vector<Value> outputs;  ///< They stay where they were computed.
  KernelTime time;
  std::vector<std::string> kernels;
  std::string candidate;
  Chosen chosen = Chosen::by_default;
  std::int64_t shards = 1;
  std::vector<WriteFault> write_faults;
  bool loops_were_ended = false;             ///< Of a user's shader, by the driver.
  std::shared_ptr<const CompiledPlan> plan;  ///< Null unless it ran whole on a device.
};

/// What a check compares each output with.
enum class Compare { reference, golden, golden_else_reference, both, nothing };

/// An operation, its inputs, and what its outputs should be. It is what every command runs and checks: a lone
/// operator, a step of a chain or a model's node. Devices may share one, and so the reference's work.
class Job {
 public:
  Job(Operation operation, std::vector<Value> inputs, CheckOptions options = {})
      : operation_(std::move(operation)), inputs_(std::move(inputs)), options_(std::move(options)) {}

  [[nodiscard]] const Operation& operation() const { return operation_; }
  [[nodiscard]] const std::vector<Value>& inputs() const { return inputs_; }
  [[nodiscard]] const CheckOptions& options() const { return options_; }
  /// Null where the output has none.
  [[nodiscard]] const TensorReader* golden(int output) const;
  /// The reference on these inputs, which computes nothing until it is asked.
  Check& reference();

  Findings check(const Outcome& outcome, Compare with = Compare::reference);
  /// To the output's golden, or else to the reference's answer.
  Closeness closeness(int output, const Value& actual);

  std::vector<std::optional<TensorReader>> goldens;  ///< Of the first outputs.
  /// Set where a golden was made from other inputs than these, which earlier operations rounded. It judges
  /// an output that misses its golden by more than this operation's own bounds.
  std::function<Comparison(int output, const Value& actual)> within_carried_bounds;
  /// Whether earlier operations made its inputs. A lone operator may be given NaNs on purpose.
  bool follows_others = false;
  /// Whether the inputs stay on the device afterwards, for later jobs that read them too.
  bool keeps_uploads = false;
  std::vector<TensorSource> second_draw;  ///< As in OpenRequest.

 private:
  Comparison against_golden(int output, const Value& actual);

  Operation operation_;
  std::vector<Value> inputs_;
  CheckOptions options_;
  std::optional<Check> reference_;
};

}  // namespace tensorop

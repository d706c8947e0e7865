#pragma once

#include "harness/models/alternatives.hpp"
#include "harness/models/perturbed_runs.hpp"
#include "harness/models/spread.hpp"

namespace tensorop {

/// One comparison under carried bounds, which widen with each run until they hold or plainly will not.
class BoundsTrial {
 public:
  /// `centre` is the reference's own value. All three have one type and shape.
  BoundsTrial(PerturbedRuns& runs, const NodeTensor& tensor, Tensor centre, Tensor actual, Tensor golden,
              const Tolerance& common);

  /// Under default tolerances the tensor is judged as a whole too.
  Comparison judge(bool is_default);

  /// Makes a failure inconclusive if all its mismatches follow from an earlier node's open choices.
  Comparison allow_for_choices();

 private:
  bool add_run(Varying varying, int number);
  void compare_within(std::span<const double> atols);
  void limit_non_finite();
  bool is_all_drawn();
  bool vary_roundings();
  void try_more_orders();
  [[nodiscard]] bool is_near_its_bounds() const;
  [[nodiscard]] std::optional<OverallFinding> overall_finding() const;
  [[nodiscard]] bool is_typically_further(const Tensor& values, const Tensor& honest,
                                          const Tensor& exact) const;
  Tensor value_or_centre(Varying varying, int number);
  bool exceeds_rounding_noise(const Tensor& values);
  std::optional<DroppedOperand> operand_missing_from(const Tensor& values);
  void judge_overall();

  PerturbedRuns& runs_;
  const NodeTensor& tensor_;
  Tensor centre_;
  Tensor actual_;
  Tensor golden_;
  Comparison comparison_;
  double fault_;
  std::optional<PerturbedRun::Maker> maker_;
  bool is_rank_;  // If so, the spread is of the values that the indices pick from.
  Spread spread_;
  std::optional<Alternatives> alternatives_;
  std::vector<double> atols_;
  bool is_at_edge_ = false;
  bool judges_overall_ = false;
};

/// What a comparison's `doubt` says of a value that follows from another runtime's random numbers.
inline constexpr std::string_view doubt_of_draws =
    "it depends on random numbers, which differ between runtimes; only its type and shape were checked";

}  // namespace tensorop

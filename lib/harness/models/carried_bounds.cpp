#include "harness/models/carried_bounds.hpp"

#include <algorithm>
#include <cmath>

#include "harness/compare/layout_hint.hpp"
#include "harness/models/spread.hpp"

namespace tensorop {
namespace {

/// The first round's second half reverses the moves of its first, so that a tie is tried from both sides.
constexpr int runs_in_a_round = 8;
constexpr int most_runs = 4 * runs_in_a_round;
constexpr std::int64_t few = 4;  // Mismatches that may be bad luck.

/// Beside a stated `atol`, which replaces the carried bounds.
double rtol_after_many_layers(DType type) {
  return !is_float(type) ? 0 : type == DType::bf16 ? 0x1p-5 : type == DType::f16 ? 0x1p-8 : 1e-3;
}

}  // namespace

/// One comparison, whose bounds widen with each run until they hold or plainly will not.
class CarriedBounds::Trial {
 public:
  Trial(CarriedBounds& bounds, const NodeTensor& tensor, Tensor centre, Tensor actual, Tensor golden,
        Comparison plain)
      : bounds_(bounds),
        tensor_(tensor),
        centre_(std::move(centre)),
        actual_(std::move(actual)),
        golden_(std::move(golden)),
        comparison_(std::move(plain)),
        maker_(bounds.run(Varying::roundings, 0).maker_of(tensor.slot)),
        is_rank_(maker_ && picks_by_rank(maker_->call, maker_->output)),
        // In 16 bits a move is a whole step, which is twice the worst rounding already.
        spread_(is_rank_ ? maker_->call.inputs.front().reader().read_all() : centre_,
                bounds.shared_.least_fault > 0 ? 2 : perturbation_margin) {}

  Comparison judge(const StatedTolerance& stated) {
    judges_overall_ = !stated.any() && !is_rank_;
    if (bounds_.shared_.has_drawn && is_all_drawn()) {
      comparison_.doubt = doubt_of_draws;
    } else if (!vary_roundings()) {
      comparison_.doubt = "it differs, but earlier values are so near ties that rounding changes its extents";
    } else if (comparison_.mismatches == 0 && is_at_edge_) {
      comparison_.doubt = "only one side is finite, and rounding alone decides whether it is";
    } else if (judges_overall_ && comparison_.mismatches == 0) {
      judge_overall();
    }
    return comparison_;
  }

 private:
  /// Says whether the run counts. One with other extents took a turn that the golden did not.
  bool add_run(Varying varying, int number) {
    std::optional<Tensor> moved = bounds_.value_in(varying, number, tensor_);
    if (moved && is_rank_)
      moved =
          bounds_.run(varying, number).maker_of(tensor_.slot).value().call.inputs.front().reader().read_all();
    if (!moved || moved->info() != (is_rank_ ? maker_->call.operation.inputs.front() : centre_.info()))
      return false;
    varying == Varying::draws ? spread_.add_redrawn(*moved) : spread_.add(*moved);
    atols_ = is_rank_ ? spread_.index_atols(maker_->call, actual_, golden_)
                      : spread_.atols(comparison_.tolerance.atol);
    if (!is_rank_) allow_edges();
    comparison_ = start_comparison(actual_.info(), comparison_.tolerance);
    compare_piece(comparison_, 0, actual_, golden_, {atols_, &centre_});
    return true;
  }

  // A NaN or an infinity may stand against a finite value where the runs disagree on that too. It leaves a
  // doubt, unless it is an overflow of ours that began in a dump which was rounded.
  void allow_edges() {
    for (std::int64_t i = 0; i < actual_.elements(); ++i) {
      if (!spread_.is_at_an_edge(i) || std::isfinite(actual_.value(i)) == std::isfinite(golden_.value(i)))
        continue;
      atols_[i] = HUGE_VAL;
      is_at_edge_ = is_at_edge_ || bounds_.shared_.goldens.empty() || !std::isinf(actual_.value(i));
    }
  }

  // An element that takes few values may come out the same several times.
  bool is_all_drawn() {
    for (int number = 1; number <= most_runs && comparison_.mismatches > 0; ++number) {
      const std::int64_t before = comparison_.mismatches;
      if (!add_run(Varying::draws, number)) return true;
      if (comparison_.mismatches == before && (before > 8 * few || number >= runs_in_a_round * 2)) break;
    }
    return std::ranges::count(atols_, HUGE_VAL) == actual_.elements();
  }

  /// Says whether enough of the runs counted for a verdict.
  bool vary_roundings() {
    int counted = 0;
    std::int64_t before = 0;
    for (int number = 1; comparison_.mismatches > 0 && counted < most_runs; ++number) {
      if (number > 4 * (counted + runs_in_a_round / 2)) return false;
      if (!add_run(Varying::roundings, number)) continue;
      // Where rounding alone is as bad as a fault, as behind quantisers, more runs could bring no pass.
      if (judges_overall_ && comparison_.mismatches > 0 &&
          100 * comparison_.mismatches < actual_.elements() && overall_finding())
        comparison_.mismatches = 0;
      if (++counted == 1) before = comparison_.mismatches;
      if (counted % runs_in_a_round != 0) continue;
      // An honest result's mismatches dwindle with each run. Only the last few may take longer.
      if (comparison_.mismatches > few && 2 * comparison_.mismatches > before) break;
      before = comparison_.mismatches;
    }
    return true;
  }

  [[nodiscard]] std::optional<OverallFinding> overall_finding() const {
    OverallError overall(std::max(bounds_.shared_.least_fault, least_fault(actual_.dtype())));
    overall.add(actual_, golden_, centre_, comparison_.tolerance, atols_);
    return overall.finding(0);
  }

  void judge_overall() {
    comparison_.overall = overall_finding();
    if (!maker_) return;
    Check(maker_->call.operation, maker_->call.inputs)
        .look_for_dropped_operand(maker_->output, actual_, golden_, comparison_);
  }

  CarriedBounds& bounds_;
  const NodeTensor& tensor_;
  Tensor centre_;
  Tensor actual_;
  Tensor golden_;
  Comparison comparison_;
  std::optional<PerturbedRun::Maker> maker_;
  bool is_rank_;  // If so, the spread is of the values that the indices pick from.
  Spread spread_;
  std::vector<double> atols_;
  bool is_at_edge_ = false;
  bool judges_overall_ = false;
};

CarriedBounds::CarriedBounds(ModelRunner& runner, Interpreter start, const NamedSources& goldens)
    : shared_{runner, goldens, runner.host().device().max_memory / 4}, start_(std::move(start)) {}

PerturbedRun& CarriedBounds::run(Varying varying, int number) {
  PerturbedRun::Change change;
  if (varying == Varying::draws) {
    change.redraw = number;
  } else if (number > 0) {
    const bool is_reversed = number > runs_in_a_round / 2 && number <= runs_in_a_round;
    const std::uint64_t seed = is_reversed ? number - runs_in_a_round / 2 : number;
    change.directions = {.seed = seed, .reversed = is_reversed, .by_value = seed % 4 == 0};
  }
  return runs_.try_emplace({varying, number}, shared_, start_, change).first->second;
}

std::optional<Tensor> CarriedBounds::value_in(Varying varying, int number, const NodeTensor& tensor) {
  shared_.runner.options().on_progress(std::min(number, most_runs), most_runs,
                                       "bounds for " + tensor.node.name);
  const std::vector<NamedValue> tensors = run(varying, number).tensors_at(tensor.node, tensor.slot);
  if (tensor.element >= tensors.size()) return std::nullopt;
  return tensors[tensor.element].value.reader().read_all();
}

std::string CarriedBounds::why_extents_differ(const NodeTensor& tensor, const Tensor& centre) {
  const auto changes = [&](Varying varying, int number) {
    const std::optional<Tensor> moved = value_in(varying, number, tensor);
    return moved && moved->shape() != centre.shape();
  };
  for (int number = 1; number <= runs_in_a_round; ++number) {
    if (shared_.has_drawn && changes(Varying::draws, number)) return "random numbers";
    if (changes(Varying::roundings, number)) return "a value so near a tie that rounding decides it";
  }
  return "";
}

Comparison CarriedBounds::compare(const NodeTensor& tensor, const TensorReader& actual,
                                  const TensorReader& golden, const StatedTolerance& stated) {
  const DType type = golden.dtype();
  Tolerance defaults = default_tolerance(type, 1);
  if (stated.atol) defaults.rtol = rtol_after_many_layers(type);
  Comparison comparison = tensorop::compare(actual, golden, stated.or_defaults(defaults));
  if (comparison.match() || !stated.keeps_bounds() || actual.dtype() != type ||
      actual.info().rank() != golden.info().rank())
    return comparison;
  const std::optional<Tensor> centre = value_in(Varying::roundings, 0, tensor);
  if (!centre) return comparison;
  if (!comparison.comparable() || centre->info() != golden.info()) {
    if (const std::string cause = why_extents_differ(tensor, *centre); !cause.empty()) {
      comparison.doubt = fmt::format("actual is {}, and expected is {}; but the extents follow from {}",
                                     describe(actual.info()), describe(golden.info()), cause);
    }
    return comparison;
  }
  comparison = Trial(*this, tensor, *centre, actual.read_all(), golden.read_all(), comparison).judge(stated);
  if (comparison.mismatches > 0) comparison.hint = layout_hint(comparison, actual, golden);
  return comparison;
}

}  // namespace tensorop

#include "harness/models/bounds_trial.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "harness/compare/closeness.hpp"

namespace tensorop {
namespace {

constexpr std::int64_t few = 4;  // Mismatches that may be bad luck.

/// Whether an error is several times any element, and any step between whole numbers.
bool is_beyond(const Tensor& values, double error) {
  double largest = 1;
  for (std::int64_t i = 0; i < values.elements(); ++i) largest = std::max(largest, std::abs(values.value(i)));
  return error > 4 * largest;
}

}  // namespace

BoundsTrial::BoundsTrial(PerturbedRuns& runs, const NodeTensor& tensor, Tensor centre, Tensor actual,
                         Tensor golden, const Tolerance& common)
    : runs_(runs),
      tensor_(tensor),
      centre_(std::move(centre)),
      actual_(std::move(actual)),
      golden_(std::move(golden)),
      comparison_(compare(actual_, golden_, common)),
      fault_(std::max(runs.narrow_fault(), least_fault(actual_.dtype()))),
      maker_(runs.centre().maker_of(tensor.slot)),
      is_rank_(maker_ && picks_by_rank(maker_->call, maker_->output)),
      // In 16 bits a move is a whole step, which is twice the worst rounding already.
      spread_(is_rank_ ? maker_->call.inputs.front().reader().read_all() : centre_,
              runs.narrow_fault() > 0 ? 2 : perturbation_margin) {
  if (!is_rank_ && runs.centre().follows_indices()) alternatives_.emplace(centre_, actual_, golden_, fault_);
}

Comparison BoundsTrial::judge(bool is_default) {
  judges_overall_ = is_default && !is_rank_;
  if (runs_.has_drawn() && is_all_drawn()) {
    comparison_.doubt = doubt_of_draws;
    return comparison_;
  }
  if (!vary_roundings()) {
    comparison_.doubt = "it differs, but earlier values are so near ties that rounding changes its extents";
    return comparison_;
  }
  if (alternatives_) try_more_orders();
  if (const std::int64_t unexplained = comparison_.mismatches; alternatives_ && unexplained > 0) {
    for (std::int64_t i = 0; i < std::ssize(atols_); ++i) {
      if (alternatives_->rules_out(i) && std::isfinite(atols_[i])) atols_[i] = 0;
    }
    compare_within(atols_);
    if (comparison_.mismatches > 0) return comparison_;
    comparison_.doubt = fmt::format(
        "it follows from indices at near ties, and no order of those that was tried gives {} of its elements",
        unexplained);
  } else if (comparison_.mismatches == 0 && is_at_edge_) {
    comparison_.doubt = "only one side is finite, and rounding alone decides whether it is";
  } else if (comparison_.mismatches == 0 && judges_overall_) {
    judge_overall();
  }
  return comparison_;
}

Comparison BoundsTrial::allow_for_choices() {
  Comparison strict = comparison_;
  if (!runs_.has_chosen() || !strict.failed() || strict.mismatches == 0) return strict;
  // The node's own choices are out of the golden already.
  const auto own = maker_ ? OpenChoices::of(maker_->call.operation, maker_->call.inputs) : std::nullopt;
  std::vector<double> atols = atols_;
  for (int number = 1; number <= 2 * runs_in_a_round && comparison_.mismatches > 0; ++number) {
    std::optional<Tensor> moved = runs_.value_in(Varying::choices, number, tensor_);
    if (!moved || moved->info() != centre_.info()) continue;
    if (own) moved = own->as_ours(maker_->output, *moved);
    for (std::int64_t i = 0; i < std::ssize(atols); ++i) {
      if (mismatch_error(centre_.dtype(), moved->bits(i), centre_.bits(i), {atols[i], strict.tolerance.rtol}))
        atols[i] = HUGE_VAL;
    }
    compare_within(atols);
  }
  if (comparison_.mismatches == 0) {
    strict.doubt =
        "it differs only where it follows from the order of an unsorted TopK or from a cast that is out of "
        "range, which ONNX leaves open; a dump of that node's outputs would tell";
  }
  return strict;
}

void BoundsTrial::compare_within(std::span<const double> atols) {
  comparison_ = start_comparison(actual_.info(), comparison_.tolerance);
  compare_block(comparison_, 0, actual_, golden_, {atols, &centre_});
}

// Says whether the run counts. One with other extents took a turn that the golden did not.
bool BoundsTrial::add_run(Varying varying, int number) {
  std::optional<Tensor> moved = runs_.value_in(varying, number, tensor_);
  if (moved && is_rank_)
    moved = runs_.run(varying, number).maker_of(tensor_.slot).value().call.inputs.front().reader().read_all();
  if (!moved || moved->info() != (is_rank_ ? maker_->call.operation.inputs.front() : centre_.info()))
    return false;
  varying == Varying::draws ? spread_.add_redrawn(*moved) : spread_.add(*moved);
  if (is_rank_) {
    compare_within(atols_ = spread_.index_atols(maker_->call, actual_, golden_));
    return true;
  }
  atols_ = spread_.atols(comparison_.tolerance.atol);
  limit_non_finite();
  std::vector<double> atols = atols_;
  if (alternatives_) alternatives_->add(*moved);
  for (std::int64_t i = 0; alternatives_ && i < std::ssize(atols); ++i) {
    if (!alternatives_->explains(i) && std::isfinite(atols[i])) atols[i] = 0;
  }
  compare_within(atols);
  return true;
}

// A NaN or an infinity may stand against a finite value only where the runs disagree on that too.
void BoundsTrial::limit_non_finite() {
  for (std::int64_t i = 0; i < actual_.elements(); ++i) {
    if (std::isfinite(actual_.value(i)) == std::isfinite(golden_.value(i))) continue;
    atols_[i] = spread_.is_at_an_edge(i) ? HUGE_VAL : 0;
    is_at_edge_ = is_at_edge_ || spread_.is_at_an_edge(i);
  }
}

bool BoundsTrial::is_typically_further(const Tensor& values, const Tensor& honest,
                                       const Tensor& exact) const {
  double further = 0;
  double nearer = 0;
  for (std::int64_t i = 0; i < exact.elements(); ++i) {
    if (!atols_.empty() && std::isinf(atols_[i])) continue;
    const double error = std::abs(values.value(i) - exact.value(i));
    const double noise = std::abs(honest.value(i) - exact.value(i));
    further += error > noise ? 1 : 0;
    nearer += error < noise ? 1 : 0;
  }
  // Two to one, and three standard deviations from an even split.
  return further > 2 * nearer && further - nearer > 3 * std::sqrt(further + nearer);
}

Tensor BoundsTrial::value_or_centre(Varying varying, int number) {
  const std::optional<Tensor> value = runs_.value_in(varying, number, tensor_);
  return value && value->info() == centre_.info() ? *value : centre_;
}

// The bounds' runs move a 16-bit value by whole steps, which is far enough to hide a small fault in an
// earlier node. So the noise is measured on runs that only round. Any one of those may be lucky.
bool BoundsTrial::exceeds_rounding_noise(const Tensor& values) {
  const Tensor exact = value_or_centre(Varying::precision, 0);
  for (int number = 0; number < runs_in_a_round; ++number) {
    if (!is_typically_further(values, number == 0 ? centre_ : value_or_centre(Varying::grids, number), exact))
      return false;
  }
  return true;
}

// Noise follows no operand. So one whose absence takes away three quarters of the squared error, and brings
// most elements nearer, was dropped.
std::optional<DroppedOperand> BoundsTrial::operand_missing_from(const Tensor& values) {
  constexpr std::int64_t least_elements = 64;
  if (values.elements() < least_elements) return std::nullopt;
  const Tensor exact = value_or_centre(Varying::precision, 0);
  const double wanted_snr = closeness_of(exact, values).snr_db() + 6;
  const auto count = static_cast<int>(runs_.small_operands().size());
  for (int number = count - 1; number >= std::max(count - most_runs, 0); --number) {
    const Tensor without = value_or_centre(Varying::operands, number);
    if (closeness_of(without, values).snr_db() > wanted_snr && is_typically_further(exact, without, values) &&
        is_typically_further(centre_, without, values)) {
      const auto [node, input] = runs_.small_operands()[number];
      return DroppedOperand{input, true, describe(*node)};
    }
  }
  return std::nullopt;
}

// An element that takes few values may come out the same several times.
bool BoundsTrial::is_all_drawn() {
  for (int number = 1; number <= most_runs && comparison_.mismatches > 0; ++number) {
    const std::int64_t before = comparison_.mismatches;
    if (!add_run(Varying::draws, number)) return true;
    if (comparison_.mismatches == before && (before > 8 * few || number >= runs_in_a_round * 2)) break;
  }
  return std::ranges::count(atols_, HUGE_VAL) == actual_.elements();
}

// Whether more runs might yet cover the worst mismatch.
bool BoundsTrial::is_near_its_bounds() const {
  return comparison_.worst_mismatch.error <= 4 * comparison_.widest_atol;
}

// Says whether enough of the runs counted for a verdict.
bool BoundsTrial::vary_roundings() {
  int counted = 0;
  std::int64_t before = 0;
  for (int number = 1; comparison_.mismatches > 0 && counted < most_runs; ++number) {
    if (number > 4 * (counted + runs_in_a_round / 2)) return false;
    if (!add_run(Varying::roundings, number)) continue;
    // Where rounding alone is as bad as a fault, as behind quantisers, more runs could bring no pass.
    if (judges_overall_ && comparison_.mismatches > 0 && 100 * comparison_.mismatches < actual_.elements() &&
        is_near_its_bounds() && overall_finding())
      comparison_.mismatches = 0;
    if (++counted == 1) before = comparison_.mismatches;
    if (counted % runs_in_a_round != 0) continue;
    // An honest result's mismatches dwindle with each run. Only the last few may take longer, or a tie that
    // no run has crossed yet, which changes no value by more than the tensor's own range.
    const bool is_stuck = comparison_.mismatches > few && 2 * comparison_.mismatches > before;
    if (is_stuck || (!is_near_its_bounds() && is_beyond(centre_, comparison_.worst_mismatch.error))) break;
    before = comparison_.mismatches;
  }
  return true;
}

// Among many ties an element has many right values. More runs find the golden's, or show that it has none.
void BoundsTrial::try_more_orders() {
  const auto is_undecided = [&] {
    const auto all = std::views::iota(std::int64_t{0}, actual_.elements());
    return std::ranges::none_of(all, [&](std::int64_t i) { return alternatives_->rules_out(i); });
  };
  for (int number = most_runs + 1; number <= 4 * most_runs; ++number) {
    if (comparison_.mismatches == 0 || comparison_.mismatches > few) return;
    if (number % most_runs == 1 && !is_undecided()) return;
    add_run(Varying::roundings, number);
  }
}

std::optional<OverallFinding> BoundsTrial::overall_finding() const {
  OverallError overall(fault_);
  std::vector<double> atols = atols_;
  for (std::int64_t i = 0; alternatives_ && i < std::ssize(atols); ++i) {
    if (alternatives_->has_jumped(i)) atols[i] = HUGE_VAL;
  }
  overall.add(actual_, golden_, centre_, comparison_.tolerance, atols);
  return overall.finding(0);
}

void BoundsTrial::judge_overall() {
  comparison_.overall = overall_finding();
  if (maker_) {
    Check(maker_->call.operation, maker_->call.inputs)
        .look_for_dropped_operand(maker_->output, actual_, golden_, comparison_);
  }
  // Wider types' bounds are tight by themselves, and a jump says nothing of an error's usual size.
  if (comparison_.failed() || runs_.narrow_fault() == 0 || alternatives_) return;
  const double snr = closeness_of(actual_, golden_).snr_db();
  if (!(snr < -20 * std::log10(fault_ / 20))) return;
  for (const Tensor* side : {&golden_, &actual_}) {
    if (comparison_.match() && !exceeds_rounding_noise(*side)) continue;
    if (const auto dropped = operand_missing_from(*side)) comparison_.dropped = dropped;
    if (comparison_.failed()) return;
    if (!comparison_.match()) continue;
    comparison_.doubt = fmt::format(
        "at {:.1f} dB, it is further off as a whole than the earlier nodes' roundings would take it, "
        "though no element is beyond its bound; a dump of more values would tell",
        snr);
    return;
  }
}

}  // namespace tensorop

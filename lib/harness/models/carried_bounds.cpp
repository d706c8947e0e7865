#include "harness/models/carried_bounds.hpp"

#include <algorithm>
#include <cmath>

#include "harness/compare/layout_hint.hpp"
#include "harness/models/spread.hpp"

namespace tensorop {
namespace {

/// The second half of each round reverses the moves of the first, so that a tie is tried from both sides.
constexpr std::size_t runs_in_a_round = 8;
constexpr std::size_t most_runs = 4 * runs_in_a_round;

/// Beside a stated `atol`, which replaces the carried bounds.
double rtol_after_many_layers(DType type) {
  return !is_float(type) ? 0 : type == DType::bf16 ? 0x1p-5 : type == DType::f16 ? 0x1p-8 : 1e-3;
}

/// Allows a NaN or an infinity against a finite value, where the runs disagree on that too. Says whether any
/// of them leaves a doubt. An overflow of ours alone does not, if it began in a dump that was rounded.
bool allow_edges(const Spread& spread, const Tensor& actual, const Tensor& golden, bool has_dump,
                 std::vector<double>& atols) {
  bool is_doubtful = false;
  for (std::int64_t i = 0; i < actual.elements(); ++i) {
    if (!spread.is_at_an_edge(i) || std::isfinite(actual.value(i)) == std::isfinite(golden.value(i)))
      continue;
    atols[i] = HUGE_VAL;
    is_doubtful = is_doubtful || !has_dump || !std::isinf(actual.value(i));
  }
  return is_doubtful;
}

}  // namespace

CarriedBounds::CarriedBounds(ModelRunner& runner, Walk start, const NamedSources& goldens)
    : shared_{runner, goldens, runner.host().device().max_memory / 4}, start_(std::move(start)) {}

// Run 0 is the reference's own.
bool CarriedBounds::redraws(std::size_t number) const {
  return shared_.has_drawn && number % 2 == 1;
}

PerturbedRun& CarriedBounds::run(std::size_t number) {
  PerturbedRun::Change change;
  if (redraws(number)) {
    change.redraw = number;
  } else if (number > 0) {
    const std::size_t half = runs_in_a_round / 2;
    const std::size_t pair = (number - 1) / runs_in_a_round * half + (number - 1) % half;
    change.directions = {.seed = pair, .reversed = (number - 1) / half % 2 == 1, .by_value = pair % 4 >= 2};
  }
  return runs_.try_emplace({number, redraws(number)}, shared_, start_, change).first->second;
}

std::optional<Tensor> CarriedBounds::value_in(std::size_t number, const NodeTensor& tensor) {
  shared_.runner.options().on_progress(static_cast<std::int64_t>(number), most_runs,
                                       "bounds for " + tensor.node.name);
  const std::vector<NamedValue> tensors = run(number).tensors_at(tensor.node, tensor.slot);
  if (tensor.element >= tensors.size()) return std::nullopt;
  return tensors[tensor.element].value.reader().read_all();
}

std::string CarriedBounds::why_extents_differ(const NodeTensor& tensor, const Tensor& centre) {
  for (std::size_t number = 1; number <= runs_in_a_round; ++number) {
    const std::optional<Tensor> moved = value_in(number, tensor);
    if (moved && moved->shape() != centre.shape())
      return redraws(number) ? "random numbers" : "a value so near a tie that rounding decides it";
  }
  return "";
}

Comparison CarriedBounds::compare_in_runs(const NodeTensor& tensor, const Tensor& centre,
                                          const Tensor& actual, const Tensor& golden,
                                          const Tolerance& common) {
  const std::optional<PerturbedRun::Maker> maker = run(0).maker_of(tensor.slot);
  const Call* const call = maker ? &maker->call : nullptr;
  const bool is_rank = maker && picks_by_rank(*call, maker->output);
  Spread spread(is_rank ? call->inputs.front().reader().read_all() : centre,
                // In 16 bits the least move is a whole step, which is twice the worst rounding already.
                shared_.least_fault > 0 ? 2 : perturbation_margin);
  Comparison comparison = tensorop::compare(actual, golden, common);
  std::vector<double> atols;
  std::size_t usable = 0;
  std::int64_t mismatches_before = 0;
  bool is_at_edge = false;
  bool is_all_drawn = false;
  for (std::size_t number = 1; number <= most_runs && !is_all_drawn; ++number) {
    std::optional<Tensor> moved = value_in(number, tensor);
    if (moved && is_rank)
      moved = run(number).maker_of(tensor.slot).value().call.inputs.front().reader().read_all();
    // A run with other extents took a turn that the golden did not.
    if (moved && moved->info() == (is_rank ? call->operation.inputs.front() : centre.info())) {
      redraws(number) ? spread.add_redrawn(*moved) : spread.add(*moved);
      atols = is_rank ? spread.index_atols(*call, actual, golden) : spread.atols(common.atol);
      is_at_edge = !is_rank && allow_edges(spread, actual, golden, !shared_.goldens.empty(), atols);
      comparison = start_comparison(actual.info(), common);
      compare_piece(comparison, 0, actual, golden, {atols, &centre});
      if (usable++ == 0) mismatches_before = comparison.mismatches;
      if (comparison.mismatches == 0) break;
    } else {
      is_all_drawn = redraws(number);
    }
    if (number % runs_in_a_round != 0) continue;
    // An honest result's mismatches dwindle with each run. Only the last few may take longer.
    constexpr std::int64_t few = 4;
    if (comparison.mismatches > few && comparison.mismatches * 2 > mismatches_before) break;
    mismatches_before = comparison.mismatches;
  }

  const auto unknown = std::ranges::count(atols, HUGE_VAL);
  if (is_all_drawn || (shared_.has_drawn && unknown > 0 && unknown == actual.elements())) {
    comparison.doubt = doubt_of_draws;
  } else if (comparison.mismatches > 0 && usable < runs_in_a_round / 4) {
    comparison.doubt =
        "it differs, but an earlier value is so near a tie that rounding changes this one's extents";
  } else if (comparison.mismatches == 0 && is_at_edge) {
    comparison.doubt = "only one side is finite, and rounding alone decides whether it is";
  } else if (comparison.mismatches == 0 && !is_rank) {
    OverallError overall(std::max(shared_.least_fault, least_fault(actual.dtype())));
    overall.add(actual, golden, centre, common, atols);
    comparison.overall = overall.finding(0);
  }
  return comparison;
}

Comparison CarriedBounds::compare(const NodeTensor& tensor, const TensorReader& actual,
                                  const TensorReader& golden, const StatedTolerance& stated) {
  const DType type = golden.dtype();
  Tolerance defaults = default_tolerance(type, 1);
  if (stated.atol) defaults.rtol = rtol_after_many_layers(type);
  const Tolerance common = stated.or_defaults(defaults);
  Comparison comparison = tensorop::compare(actual, golden, common);
  if (comparison.match() || !stated.keeps_bounds() || actual.dtype() != type ||
      actual.info().rank() != golden.info().rank())
    return comparison;
  const std::optional<Tensor> centre = value_in(0, tensor);
  if (!centre) return comparison;
  if (!comparison.comparable() || centre->info() != golden.info()) {
    if (const std::string cause = why_extents_differ(tensor, *centre); !cause.empty()) {
      comparison.doubt = fmt::format("actual is {}, and expected is {}; but the extents follow from {}",
                                     describe(actual.info()), describe(golden.info()), cause);
    }
    return comparison;
  }
  comparison = compare_in_runs(tensor, *centre, actual.read_all(), golden.read_all(), common);
  if (stated.any()) comparison.overall.reset();
  if (const auto maker = run(0).maker_of(tensor.slot)) {
    Check(maker->call.operation, maker->call.inputs, {stated})
        .look_for_dropped_operand(maker->output, actual, golden, comparison);
  }
  if (comparison.failed()) comparison.hint = layout_hint(comparison, actual, golden);
  return comparison;
}

}  // namespace tensorop

#include "harness/models/carried_bounds.hpp"

#include <cmath>
#include <nlohmann/json.hpp>

#include "harness/compare/closeness.hpp"
#include "harness/compare/layout_hint.hpp"

namespace tensorop {
namespace {

/// Beside a stated `atol`, which replaces the carried bounds.
double rtol_after_many_layers(DType type) {
  return !is_float(type) ? 0 : type == DType::bf16 ? 0x1p-5 : type == DType::f16 ? 0x1p-8 : 1e-3;
}

/// The golden, with the reference's own element wherever it has the one that unrounded inputs give.
Tensor as_if_rounded(const Tensor& golden, const Tensor& unrounded, const Tensor& centre) {
  const Tolerance tolerance = default_tolerance(golden.dtype(), 1);
  Tensor result(golden.info());
  for (std::int64_t i = 0; i < golden.elements(); ++i) {
    const bool differs =
        mismatch_error(golden.dtype(), unrounded.bits(i), golden.bits(i), tolerance).has_value();
    result.set_bits(i, (differs ? golden : centre).bits(i));
  }
  return result;
}

bool is_unsorted(const Node& node) {
  const auto sorted = node.attributes.find("sorted");
  return node.schema != nullptr && node.schema->name == "top_k" && sorted != node.attributes.end() &&
         *sorted->second == 0;
}

}  // namespace

TensorReader CarriedBounds::with_our_choices(const NodeTensor& tensor, const TensorReader& golden) {
  const std::optional<Tensor> centre = runs_.value_in(Varying::roundings, 0, tensor);
  const std::optional<PerturbedRun::Maker> maker = runs_.centre().maker_of(tensor.slot);
  if (!centre || centre->info() != golden.info() || !maker) return golden;
  const std::optional<OpenChoices> choices = OpenChoices::of(maker->call.operation, maker->call.inputs);
  if (!choices) return golden;
  return choices->as_ours(maker->output, golden.read_all(),
                          is_unsorted(tensor.node) ? tensor.goldens : Goldens());
}

std::string CarriedBounds::why_extents_differ(const NodeTensor& tensor, const Tensor& centre) {
  const auto changes = [&](Varying varying, int number) {
    const std::optional<Tensor> moved = runs_.value_in(varying, number, tensor);
    return moved && moved->shape() != centre.shape();
  };
  for (int number = 1; number <= runs_in_a_round; ++number) {
    if (runs_.has_drawn() && changes(Varying::draws, number)) return "random numbers";
    if (changes(Varying::roundings, number)) return "a value so near a tie that rounding decides it";
  }
  return "";
}

// What moves of one step do not explain in a 16-bit model, a runtime that keeps f32 between its nodes may.
Comparison CarriedBounds::judge(const NodeTensor& tensor, const Tensor& centre, const Tensor& actual,
                                const Tensor& golden, const Tolerance& common, bool is_default) {
  BoundsTrial trial(runs_, tensor, centre, actual, golden, common);
  Comparison comparison = trial.judge(is_default);
  if (comparison.failed()) comparison = trial.allow_for_choices();
  if (comparison.match() || runs_.narrow_fault() == 0) return comparison;
  const std::optional<Tensor> unrounded = runs_.value_in(Varying::precision, 0, tensor);
  if (!unrounded || unrounded->info() != golden.info()) return comparison;
  if (tensor.has_dumped_inputs) {
    const Comparison second =
        BoundsTrial(runs_, tensor, centre, actual, as_if_rounded(golden, *unrounded, centre), common)
            .judge(is_default);
    return second.match() || (second.failed() && !comparison.failed()) ? second : comparison;
  }
  // Indices that swap at near ties look like lost digits. Where the bounds cover that run, it excuses
  // nothing.
  if (comparison.failed() && runs_.centre().follows_indices() &&
      BoundsTrial(runs_, tensor, centre, actual, *unrounded, common).judge(is_default).match())
    return comparison;
  const double least_snr = -20 * std::log10(runs_.narrow_fault() / 2);
  const double own_snr = closeness_of(centre, *unrounded).snr_db();
  if (own_snr < least_snr && closeness_of(golden, *unrounded).snr_db() > least_snr) {
    comparison.doubt = fmt::format(
        "the golden is what f32 between the nodes gives, but with each node rounded to 16 bits the model "
        "overflows "
        "or loses its digits, and ends at {:.1f} dB; a whole dump would check each node",
        own_snr);
  }
  return comparison;
}

Comparison CarriedBounds::compare(const NodeTensor& tensor, const TensorReader& actual,
                                  const TensorReader& given, const StatedTolerance& stated) {
  const DType type = given.dtype();
  Tolerance defaults = default_tolerance(type, 1);
  if (stated.atol) defaults.rtol = rtol_after_many_layers(type);
  Comparison comparison = tensorop::compare(actual, given, stated.or_defaults(defaults));
  // An unsorted TopK's indices may equal ours, and yet not be in the order of the golden's values.
  const bool may_have_chosen =
      is_unsorted(tensor.node) || (comparison.mismatches > 0 && (stated.keeps_bounds() || is_integer(type)));
  const TensorReader golden = may_have_chosen ? with_our_choices(tensor, given) : given;
  if (golden.store() != given.store()) comparison = tensorop::compare(actual, golden, comparison.tolerance);
  if (comparison.match() || !stated.keeps_bounds() || actual.dtype() != type ||
      actual.info().rank() != golden.info().rank())
    return comparison;
  const std::optional<Tensor> centre = runs_.value_in(Varying::roundings, 0, tensor);
  if (!centre) return comparison;
  if (!comparison.comparable() || centre->info() != golden.info()) {
    if (const std::string cause = why_extents_differ(tensor, *centre); !cause.empty()) {
      comparison.doubt = fmt::format("actual is {}, and expected is {}; but the extents follow from {}",
                                     describe(actual.info()), describe(golden.info()), cause);
    }
    return comparison;
  }
  comparison =
      judge(tensor, *centre, actual.read_all(), golden.read_all(), comparison.tolerance, !stated.any());
  if (comparison.mismatches > 0) comparison.hint = layout_hint(comparison, actual, golden);
  return comparison;
}

}  // namespace tensorop

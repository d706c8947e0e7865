#include "harness/models/carried_bounds.hpp"

#include <cmath>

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

}  // namespace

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
  Comparison comparison = BoundsTrial(runs_, tensor, centre, actual, golden, common).judge(is_default);
  if (comparison.match() || runs_.narrow_fault() == 0) return comparison;
  const std::optional<Tensor> unrounded = runs_.value_in(Varying::precision, 0, tensor);
  if (!unrounded || unrounded->info() != golden.info()) return comparison;
  if (tensor.has_dumped_inputs) {
    const Comparison second =
        BoundsTrial(runs_, tensor, centre, actual, as_if_rounded(golden, *unrounded, centre), common)
            .judge(is_default);
    return second.match() || (second.failed() && !comparison.failed()) ? second : comparison;
  }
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
                                  const TensorReader& golden, const StatedTolerance& stated) {
  const DType type = golden.dtype();
  Tolerance defaults = default_tolerance(type, 1);
  if (stated.atol) defaults.rtol = rtol_after_many_layers(type);
  Comparison comparison = tensorop::compare(actual, golden, stated.or_defaults(defaults));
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

#include "harness/compare/tolerance.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "reference/sum.hpp"

namespace tensorop {
namespace {

double roundoff_of(DType type) {
  return type == DType::f64 ? 0x1p-53 : 0x1p-24;
}

// Two nearly equal results can round to neighbours.
double last_place_of(DType type) {
  return std::ldexp(1, -traits_of(type).mantissa_bits);
}

// Above 2^53 the float that is rounded has steps of more than 1, and OpenCL allows pow 16 of them.
Tolerance tolerance_of_rounded_integer(DType type) {
  return {.atol = 1, .rtol = size_of(type) == 8 ? 16 * last_place_of(DType::f64) : 0};
}

}  // namespace

StatedTolerance StatedTolerance::over(const StatedTolerance& weaker) const {
  return {atol ? atol : weaker.atol, rtol ? rtol : weaker.rtol, ulp ? ulp : weaker.ulp, least};
}

Tolerance StatedTolerance::or_defaults(const Tolerance& defaults) const {
  if (ulp && !atol && !rtol) return {.ulp = ulp};
  return {atol.value_or(defaults.atol), rtol.value_or(defaults.rtol), ulp};
}

Tolerance default_tolerance(DType type, std::int64_t sum_length) {
  if (!is_float(type) || is_narrow(type) || sum_length == 0) return {};
  // Each term, and the result, may be a flushed subnormal.
  const double underflow = type == DType::f16 || type == DType::f64
                               ? to_double(type, 1)
                               : (static_cast<double>(sum_length) + 1) * std::numeric_limits<float>::min();
  return {.atol = underflow,
          .rtol = last_place_of(type) + 4 * reference::error_growth(sum_length) * roundoff_of(type)};
}

double forgiven_gain(DType type) {
  return 2 * reference::most_forgiven * roundoff_of(type);
}

Allowance::Allowance(const Operation& operation, int output, const StatedTolerance& stated, Against against) {
  const DType type = operation.outputs.at(output).dtype;
  const ErrorModel& error = operation.error;
  // A user's kernel is another implementation, as a golden's is.
  const bool of_others = against != Against::reference || operation.own_kernel;
  const double computed = roundoff_of(type) / roundoff_of(DType::f64);
  const bool has_bounds = stated.keeps_bounds();
  is_noisy_ = error.is_noisy || (of_others && error.has_noisy_goldens);
  if (!is_float(type) || std::ranges::count(error.moved_outputs, output) > 0) {
    common_ = stated.or_defaults(is_float(type)                    ? stated.least
                                 : error.rounds_floats_to_integers ? tolerance_of_rounded_integer(type)
                                                                   : Tolerance{});
    if (error.near_ties && has_bounds) roundoffs_ = {computed, of_others ? computed : 0};
    return;
  }
  Tolerance defaults = default_tolerance(type, operation.sum_length);
  if (operation.sum_length > 0)
    defaults.rtol = last_place_of(type) + operation.relative_roundings() * roundoff_of(type);
  if (against == Against::later_golden && operation.sum_length > 0)
    defaults.rtol = last_place_of(type) + (defaults.rtol - last_place_of(type)) / 4;
  common_ = stated.or_defaults(
      {std::max(defaults.atol, stated.least.atol), std::max(defaults.rtol, stated.least.rtol)});
  if (operation.sum_length == 0 || !has_bounds) return;

  relative_ = defaults.rtol - last_place_of(type);
  const DType data =
      is_float(operation.data_type()) && !is_narrow(operation.data_type()) ? operation.data_type() : type;
  const double stored = std::max(last_place_of(type), last_place_of(data)) / last_place_of(DType::f64);
  roundoffs_ = of_others ? reference::Roundoffs{computed, computed, stored, against == Against::later_golden}
                         : reference::Roundoffs{computed};
  if (!stated.any())
    shared_error_ = std::max(relative_, of_others && !error.differs_by_element ? forgiven_gain(type) : 0);
}

std::vector<double> Allowance::atols(const reference::Answer& answer) const {
  if (!roundoffs_ || !answer.bounds) return {};
  std::vector<double> each = answer.bounds(*roundoffs_);
  for (std::int64_t i = 0; i < std::ssize(each); ++i)
    each[i] = common_.atol + std::max(0.0, each[i] - relative_ * std::abs(answer.values.value(i)));
  return each;
}

std::string describe(const Tolerance& tolerance, bool atol_varies) {
  const bool numeric = tolerance.atol > 0 || tolerance.rtol > 0;
  const std::string bounds = fmt::format("atol {}{:.3g}, rtol {:.3g}", atol_varies ? "by element up to " : "",
                                         tolerance.atol, tolerance.rtol);
  if (tolerance.ulp.value_or(0) == 0) return numeric ? bounds : "exact";
  return fmt::format("{} ulp{}", tolerance.ulp.value_or(0), numeric ? ", or " + bounds : "");
}

}  // namespace tensorop
